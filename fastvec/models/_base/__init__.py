"""What every model shares: options, the runner, checkpoints and history."""

from fastvec.models._base._history import Epoch, History
from fastvec.models._base._model import MODEL_KIND, MODEL_VERSION, Model
from fastvec.models._base._options import RUN_OPTIONS, TrainingOptions, check_subwords
from fastvec.models._base._runner import Runner
from fastvec.models._base._trainable import Trainable
from fastvec.models._base._trainer import Learned, Report, Trainer, nothing_learned
from fastvec.models._base._weights import (
    BLOCK_ROWS,
    Matrix,
    aligned_zeros,
    check_fits,
    known_phrases,
    known_words,
    padded,
    random_rows,
    rows_of,
    unpadded,
)
