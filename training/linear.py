"""Fits a logistic regression for each question, on words, runs of letters and cues."""

import numpy as np
import torch
from torch.nn import functional

from training.examples import Example
from zengine_lsp.decisions.questions import DecisionQuestion
from zengine_lsp.decisions.runtimes.builtin.reading import bounded
from zengine_lsp.decisions.runtimes.builtin.wording import CUE_PLACES, Vector, vector_of

_PENALTY = 0.3
_CUE_SCALE = 1.0
_STEPS = 80


def fit_linear(question: DecisionQuestion, examples: list[Example]) -> Vector:
    """A column for each answer but the last."""
    vectors = np.stack([vector_of(question, bounded(question, each.state)) for each in examples])
    labels = torch.tensor([question.answers.index(each.labels[question.name]) for each in examples])
    holders = (vectors != 0).sum(0)
    # A rare word weighs more. The factor is folded into the weights, so answering needs no table.
    scale = np.log((len(examples) + 1) / (holders + 1)) + 1
    scale[:CUE_PLACES] = _CUE_SCALE
    seen = holders.nonzero()[0]
    inputs = torch.tensor(vectors[:, seen] * scale[seen], dtype=torch.float32).to_sparse()
    transposed = inputs.T.coalesce().to_sparse_csr()
    inputs = inputs.to_sparse_csr()
    wanted = functional.one_hot(labels, len(question.answers))
    weights = torch.zeros(len(seen), len(question.answers))
    optimizer = torch.optim.LBFGS(
        [weights], max_iter=_STEPS, history_size=10, line_search_fn="strong_wolfe"
    )

    def loss() -> torch.Tensor:
        scores = inputs @ weights
        weights.grad = transposed @ (scores.softmax(-1) - wanted) + 2 * _PENALTY * weights
        misfit = functional.cross_entropy(scores, labels, reduction="sum")
        return misfit + _PENALTY * weights.square().sum()

    optimizer.step(loss)
    fitted = np.zeros((len(scale), len(question.answers) - 1), np.float16)
    fitted[seen] = (weights[:, :-1] - weights[:, -1:]).numpy() * scale[seen, None]
    # Rounded, so that they compress.
    return np.round(fitted * 16) / 16
