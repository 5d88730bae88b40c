"""PyTorch's side of the operation table. Each family has a file, as it has in `table/`."""

from . import (
    attention,
    creation,
    elementwise,
    indexing,
    joining,
    losses,
    matrices,
    order,
    own,
    pictures,
    ranking,
    reductions,
    scattering,
    signals,
    sliding,
    views,
)

RECORDS = [
    *creation.RECORDS,
    *elementwise.RECORDS,
    *reductions.RECORDS,
    *order.RECORDS,
    *indexing.RECORDS,
    *ranking.RECORDS,
    *scattering.RECORDS,
    *views.RECORDS,
    *joining.RECORDS,
    *matrices.RECORDS,
    *attention.RECORDS,
    *sliding.RECORDS,
    *pictures.RECORDS,
    *losses.RECORDS,
    *signals.RECORDS,
    *own.RECORDS,
]
