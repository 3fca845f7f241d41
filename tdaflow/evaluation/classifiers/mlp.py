"""One hidden layer per target, trained as scikit-learn's `MLPClassifier` trains it, all targets side by side.

The networks share no weights, only their matrix products. Shorter runs are read off along the longest. Targets that are
numbers are learned as by `MLPRegressor`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from flowcore.kernels import compiled

_BATCH, _LEARNING_RATE = 200, 1e-3
_BETA1, _BETA2, _EPSILON = np.float32(0.9), np.float32(0.999), np.float32(1e-8)
_ZERO, _ONE = np.float32(0), np.float32(1)


@compiled(nogil=True, fastmath=True, error_model="numpy")
def _adam(
    values: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, decay: np.float32, rate: np.float32
) -> None:
    for k in range(len(values)):
        slope = gradient[k] + decay * values[k]
        mean[k] = _BETA1 * mean[k] + (_ONE - _BETA1) * slope
        square[k] = _BETA2 * square[k] + (_ONE - _BETA2) * slope * slope
        values[k] -= rate * mean[k] / (np.sqrt(square[k]) + _EPSILON)


@compiled(nogil=True, fastmath=True)
def _activate(hidden: np.ndarray, hidden_bias: np.ndarray, output: np.ndarray, output_bias: np.ndarray) -> np.ndarray:
    """Turn `hidden`, of shape (rows, targets, units), into activations in place, and return the margins."""
    rows, targets, units = hidden.shape
    margins = np.empty((rows, targets), np.float32)
    for row in range(rows):
        for target in range(targets):
            margin = output_bias[target]
            for unit in range(units):
                active = max(hidden[row, target, unit] + hidden_bias[target, unit], _ZERO)
                hidden[row, target, unit] = active
                margin += active * output[target, unit]
            margins[row, target] = margin
    return margins


@compiled(nogil=True, fastmath=True)
def _propagate(hidden: np.ndarray, errors: np.ndarray, output: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Turn activations into their errors in place, and return the gradients of the hidden bias and the output."""
    rows, targets, units = hidden.shape
    bias_gradient, output_gradient = np.zeros_like(output), np.zeros_like(output)
    for row in range(rows):
        for target in range(targets):
            error = errors[row, target]
            for unit in range(units):
                active, passed = hidden[row, target, unit], error * output[target, unit]
                output_gradient[target, unit] += error * active
                passed = passed if active > _ZERO else _ZERO
                hidden[row, target, unit] = passed
                bias_gradient[target, unit] += passed
    return bias_gradient, output_gradient


class _Networks:
    def __init__(self, features: int, units: int, targets: int, random: np.random.RandomState) -> None:
        def glorot(inputs: int, outputs: int) -> list[np.ndarray]:
            bound = np.sqrt(6 / (inputs + outputs))
            return [
                random.uniform(-bound, bound, shape).astype(np.float32) for shape in [(inputs, outputs), (outputs,)]
            ]

        (weights, bias), (output, output_bias) = glorot(features, units), glorot(units, 1)
        self.weights = np.tile(weights, targets)
        self.bias, self.output = np.tile(bias, (targets, 1)), np.tile(output.T, (targets, 1))
        self.output_bias = np.tile(output_bias, targets)
        self.parameters = [values.ravel() for values in (self.weights, self.bias, self.output, self.output_bias)]
        self.moments = [np.zeros((2, len(values)), np.float32) for values in self.parameters]
        self.weight_gradient = np.empty_like(self.weights)
        self.steps = 0

    def forward(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        hidden = (inputs @ self.weights).reshape(len(inputs), *self.bias.shape)
        return hidden, _activate(hidden, self.bias, self.output, self.output_bias)

    def learn(self, inputs: np.ndarray, targets: np.ndarray, alpha: float) -> None:
        hidden, margins = self.forward(inputs)
        outputs = 0.5 + 0.5 * np.tanh(0.5 * margins) if targets.dtype == bool else margins
        errors = (outputs - targets).astype(np.float32) / len(inputs)
        bias_gradient, output_gradient = _propagate(hidden, errors, self.output)
        np.matmul(inputs.T, hidden.reshape(len(inputs), -1), out=self.weight_gradient)
        gradients = (self.weight_gradient, bias_gradient, output_gradient, errors.sum(axis=0))
        self.steps += 1
        rate = np.float32(_LEARNING_RATE * np.sqrt(1 - 0.999**self.steps) / (1 - 0.9**self.steps))
        decays = np.array([alpha, 0, alpha, 0], np.float32) / len(inputs)
        for values, gradient, moments, decay in zip(self.parameters, gradients, self.moments, decays, strict=True):
            _adam(values, gradient.ravel(), moments[0], moments[1], decay, rate)


def _epochs(
    train: np.ndarray, targets: np.ndarray, seed: int, units: int, alpha: float, epochs: Sequence[int]
) -> Iterator[_Networks]:
    """The networks after each of the given numbers of epochs."""
    random = np.random.RandomState(seed)
    networks = _Networks(train.shape[1], units, targets.shape[1], random)
    order = np.arange(len(train))
    for epoch in range(1, epochs[-1] + 1):
        order = order[random.permutation(len(order))]
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            networks.learn(train[rows], targets[rows], alpha)
        if epoch in epochs:
            yield networks


def mlp(
    train: np.ndarray,
    targets: np.ndarray,
    test: np.ndarray,
    seed: int,
    hidden: Sequence[int],
    alpha: Sequence[float],
    epochs: Sequence[int],
) -> np.ndarray:
    decisions = [
        networks.forward(test)[1]
        for units in hidden
        for penalty in alpha
        for networks in _epochs(train, np.ascontiguousarray(targets), seed, units, penalty, epochs)
    ]
    return np.reshape(decisions, (len(hidden), len(alpha), len(epochs), len(test), -1))
