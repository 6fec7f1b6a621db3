"""The peer: our GRU4Rec and its recipes in PyTorch, with `nn.GRU` on whole sequences."""

import copy
import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from jaxsim import Log
from jaxsim.recommenders.gru4rec import GRU4Rec
from jaxsim.recommenders.layers import EMBEDDING_STD
from jaxsim.recommenders.ranking import CUTOFF
from jaxsim.recommenders.stopping import MIN_STEPS_WITHOUT_GAIN
from jaxsim.recommenders.training import AVERAGING_LAG


class Network(nn.Module):
    def __init__(self, items: int, width: int, pass_through: float) -> None:
        super().__init__()
        self.embedding = nn.Parameter(EMBEDDING_STD * torch.randn(items, width))
        self.gru = nn.GRU(width, width)
        with torch.no_grad():
            self.gru.weight_ih_l0[2 * width :] += pass_through * torch.eye(width)
            self.gru.bias_ih_l0.zero_()
            self.gru.bias_hh_l0.zero_()


class Ranker:
    """Ranks each user's target among the items that they have not seen, from their last events."""

    def __init__(self, log: Log, lengths: np.ndarray, targets: np.ndarray, context: int) -> None:
        kept = np.minimum(lengths, context)
        slot = log.offset[:-1] + lengths - kept + np.arange(context)[:, None]
        self.context = torch.as_tensor(log.item.take(slot, mode="clip"))
        self.last, self.targets = torch.as_tensor(kept - 1), torch.as_tensor(targets).long()
        self.seen = torch.zeros(log.num_users, log.num_items, dtype=torch.bool)
        known = log.position < lengths[log.user]
        self.seen[log.user[known], log.item[known]] = True

    @torch.inference_mode()
    def quality(self, network: Network, metric: str) -> float:
        users = torch.arange(len(self.last))
        states = network.gru(functional.embedding(self.context, network.embedding))[0]
        scores = states[self.last, users] @ network.embedding.T
        rank = 1.0 + ((scores > scores[users, self.targets, None]) & ~self.seen).sum(1)
        value = -rank.log() if metric == "log_rank" else (rank <= CUTOFF) / (rank + 1).log2()
        return (value * ~self.seen[users, self.targets]).mean().item()


def cut_rows(log: Log, pairs: np.ndarray, length: int) -> tuple[np.ndarray, np.ndarray]:
    """Slots [length, rows] and which are real. `nn.GRU` cannot restart, so a row has one user.

    Each user gets the fewest rows, and the cuts move from pass to pass within the padding.
    """
    rows = -(-pairs // length)
    shift = np.random.randint(rows * length - pairs + 1)
    user = np.repeat(np.arange(len(pairs)), rows)
    start = (np.arange(len(user)) - (np.cumsum(rows) - rows)[user]) * length - shift[user]
    position = np.maximum(start, 0) + np.arange(length)[:, None]
    real = position < np.minimum(start + length, pairs[user])
    return np.where(real, log.offset[user] + position, 0), real


def batch_loss(
    network: Network, recipe: GRU4Rec, mass: torch.Tensor, item, target, real
) -> torch.Tensor:
    table, count = network.embedding, recipe.negatives
    inputs = functional.dropout(functional.embedding(item, table), recipe.dropout)
    states = functional.dropout(network.gru(inputs)[0][real], recipe.dropout)
    target = target[real][:, None]
    if recipe.shared_negatives:
        stride = mass.sum() / count
        points = (torch.arange(count) + torch.rand(count)) * stride
        rivals = torch.searchsorted(mass.cumsum(0)[:-1], points)
        own = (states * functional.embedding(target[:, 0], table)).sum(1, keepdim=True)
        others = torch.addmm(
            (stride / mass[rivals]).log(), states, functional.embedding(rivals, table).T
        )
    else:
        rivals = torch.randint(len(table), (len(target), count))
        candidates = functional.embedding(torch.cat([target, rivals], 1), table)
        own, others = torch.bmm(states[:, None], candidates.mT)[:, 0].split([1, count], 1)
    logits = torch.cat([own, others.masked_fill(rivals == target, -1e9)], 1)
    return functional.cross_entropy(logits, torch.zeros(len(logits), dtype=torch.long))


def fit(histories: Log, recipe: GRU4Rec, seed: int) -> tuple[Network, int]:
    """A whole retraining with its validation: the best network, and the passes made."""
    torch.manual_seed(seed)
    np.random.seed(seed)
    network = Network(histories.num_items, recipe.width, recipe.pass_through)
    average = copy.deepcopy(network) if recipe.average_weights else network
    optimizer = torch.optim.Adam(
        [
            {"params": network.gru.parameters()},
            {
                "params": [network.embedding],
                "lr": recipe.learning_rate * recipe.embedding_rate_factor,
            },
        ],
        lr=recipe.learning_rate,
        betas=(0.9 if recipe.optimizer == "adam" else 0.0, 0.999),  # RMSprop, and fused
        fused=True,
    )
    lengths, item = histories.lengths - 1, torch.as_tensor(histories.item).long()
    validation = Ranker(
        histories, lengths, histories.item[histories.offset[1:] - 1], recipe.context
    )
    trained_on = histories.item[histories.position < lengths[histories.user]]
    mass = (torch.as_tensor(np.bincount(trained_on, minlength=histories.num_items)) + 1).sqrt()
    weights, averages = list(network.parameters()), list(average.parameters())

    best, best_quality, last_gain, steps = network, -math.inf, 0, 0
    for passes in range(1, recipe.max_passes + 1):
        slot, real = map(torch.as_tensor, cut_rows(histories, lengths - 1, recipe.context))
        # As many real events a batch as ours has, so that padding costs the peer no extra steps.
        batches = math.ceil(real.sum() / (recipe.batch_rows * recipe.context))
        for rows in torch.randperm(slot.shape[1]).tensor_split(batches):
            batch = item[slot[:, rows]], item[slot[:, rows] + 1], real[:, rows]
            optimizer.zero_grad()
            batch_loss(network, recipe, mass, *batch).backward()
            optimizer.step()
            if recipe.average_weights:
                with torch.no_grad():
                    torch._foreach_lerp_(averages, weights, AVERAGING_LAG / (steps + AVERAGING_LAG))
            steps += 1

        quality = validation.quality(average, recipe.stopping_metric)
        if quality > best_quality + recipe.min_gain:
            last_gain = passes
        if quality > best_quality:
            best, best_quality = copy.deepcopy(average), quality
        waited = passes - last_gain
        if waited >= recipe.patience and waited * batches >= MIN_STEPS_WITHOUT_GAIN:
            break
    return best, passes
