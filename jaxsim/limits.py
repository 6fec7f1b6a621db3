"""The largest populations, menus and retraining cycles that a run may have."""

MAX_GROUPS = 8
MAX_WEIGHT = 1e9
MAX_OPTIONS = 4096
MAX_SEGMENTS = 1024
MAX_USER_OPTIONS = 2**27  # users x options: half a gigabyte for each table that a policy keeps
MAX_RETRAIN_EVERY = 100
MAX_TARGETS = 100  # of each role, for a user
MAX_LIST_LENGTH = 1000  # top items that a measure may ask for
MAX_INFERRED_CLASSES = 32  # An attribute with more values is cut in two at its median.
