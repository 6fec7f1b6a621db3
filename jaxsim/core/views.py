"""From what users choose to what the platform sees."""

import jax
import jax.numpy as jnp

from jaxsim.core.params import Params
from jaxsim.core.records import Choices, Disclosure
from jaxsim.data.events import Events
from jaxsim.levers.chain import States
from jaxsim.levers.inputs import PINNED_PLACES, Lists, Uses, World
from jaxsim.mechanisms.menu import Menu
from jaxsim.recommenders.negatives import NO_ITEM


def disclosure_of(params: Params, world: World, levers: States, choices: Choices) -> Disclosure:
    """What the levers make of the users' choices: what is disclosed, and what it is used for."""
    here = world.present[:, None]
    chosen = jnp.asarray(params.menu.options)[choices.choice]
    levers, shown = params.levers.disclose(levers, chosen & here, world)
    shown &= here
    as_disclosed = Uses(shown, shown, shown, overlooked=jnp.zeros_like(shown))
    levers, uses = params.levers.set_uses(levers, as_disclosed, world)
    lists = None
    if params.levers.overrides("set_lists"):
        none_pinned = jnp.full((len(shown), PINNED_PLACES), NO_ITEM)
        as_scored = Lists(cold=jnp.zeros_like(world.present), pinned=none_pinned)
        lists = params.levers.set_lists(levers, as_scored, shown, world)
    return Disclosure(choices, shown, jax.tree.map(lambda use: use & here, uses), lists, levers)


def reported_events(params: Params) -> Events:
    """The histories as users would report them, which a lever may have noised."""
    return params.levers.perturb(params.events, params.world(0))


def training_events(params: Params) -> Events:
    """The histories as training would get them."""
    return params.levers.perturb_training(reported_events(params), params.world(0))


def serving_view(reported: Events, menu: Menu, disclosure: Disclosure) -> Events:
    """What the lists are made from. A user who is to get the cold-start list has nothing in it."""
    served, lists = disclosure.uses.served, disclosure.lists
    return platform_view(reported, menu, served if lists is None else served & ~lists.cold[:, None])


def platform_view(events: Events, menu: Menu, shown: jax.Array) -> Events:
    """Only the events and attributes that lie in the segments `shown` (bool[U, S])."""
    view = events.select(shown[events.user, menu.segment])
    if menu.attribute_segment is None:
        return view
    return view.select_attributes(shown[:, menu.attribute_segment])
