"""Sets a measurement against its target."""


class Verdicts:
    missed = False

    def at_least(self, what: str, value: float, target: float) -> None:
        self._say(what, value, f"at least {target:g}", value >= target)

    def at_most(self, what: str, value: float, target: float) -> None:
        self._say(what, value, f"at most {target:g}", value <= target)

    def _say(self, what: str, value: float, target: str, met: bool) -> None:
        print(f"{what}: {value:.3g}, for {target}: {'met' if met else 'MISSED'}", flush=True)
        self.missed |= not met
