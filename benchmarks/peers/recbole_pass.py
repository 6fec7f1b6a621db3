"""Prints the seconds of one training pass of RecBole's GRU4Rec. Runs in RecBole's environment.

The argument is a folder that holds `log/log.inter`.
"""

import sys
import time

import torch
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
from recbole.model.sequential_recommender.gru4rec import GRU4Rec
from recbole.trainer import Trainer

# The paper's sizes. The rest is RecBole's own: an example for each prefix, 2,048 to a batch.
SETTINGS = {
    "embedding_size": 128,
    "hidden_size": 128,
    "dropout_prob": 0.2,
    "learning_rate": 1e-3,
    "MAX_ITEM_LIST_LENGTH": 32,
    "train_neg_sample_args": None,
    "load_col": {"inter": ["user_id", "item_id", "timestamp"]},
    "use_gpu": False,
}

if __name__ == "__main__":
    torch.set_flush_denormal(True)
    config = Config("GRU4Rec", "log", config_dict=SETTINGS | {"data_path": sys.argv.pop()})
    batches = data_preparation(config, create_dataset(config))[0]
    trainer = Trainer(config, GRU4Rec(config, batches.dataset))
    start = time.perf_counter()
    trainer._train_epoch(batches, 0)
    print(time.perf_counter() - start)
