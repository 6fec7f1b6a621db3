"""What a platform or regulator can change besides the menu."""

from jaxsim.levers.breach import Breach
from jaxsim.levers.chain import Chain
from jaxsim.levers.churn import Churn
from jaxsim.levers.default import Default
from jaxsim.levers.fatigue import Fatigue
from jaxsim.levers.launch import Launch
from jaxsim.levers.min_share import MinShare
from jaxsim.levers.noise import Noise
from jaxsim.levers.nudge import Nudge
from jaxsim.levers.payment import Payment
from jaxsim.levers.retention import Retention
from jaxsim.levers.withhold import Withhold

__all__ = [
    "Breach",
    "Chain",
    "Churn",
    "Default",
    "Fatigue",
    "Launch",
    "MinShare",
    "Noise",
    "Nudge",
    "Payment",
    "Retention",
    "Withhold",
]

# Giving any of a lever's flags turns it on. Levers act, and checkpoints keep them, in this order.
# Withhold comes before Retention, which keeps what it trained on, and Noise, which scales its cost.
LEVERS = (
    *(Withhold, Retention, MinShare, Launch, Breach),
    *(Payment, Default, Fatigue, Noise, Nudge, Churn),
)
