"""Felsenstein's recursion and its derivative, for any potentials on the branches.

Columns that differ as a whole mostly agree within a clade, so a clade's message is computed once for each distinct
pattern of its own leaves. Every message has one lane for each rate of each model, and the inner loops run over lanes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from phylocrf.compiled import kernel
from phylocrf.phylogeny.columns import MISSING, number_keys
from phylocrf.phylogeny.tree import Tree

# A leaf shrinks a message by at most about 1e-12, so twice this many cannot take it out of float64's range.
_LEAVES_PER_RESCALING = 12
# Columns times steps times lanes in one batch: enough for clades to repeat, with the messages still in the cache.
_BATCH = 1 << 20


class _Batch(NamedTuple):
    rows: np.ndarray
    """int32 (species + 1 + steps, columns): which message each leaf, nothing, and each step stands for in a column."""
    recipes: np.ndarray
    """int32 (messages, 3): the step that makes a message, and the two messages that it joins."""
    messages: np.ndarray
    """(messages, 4, lanes). The first five are an observed A, C, G and T, and MISSING, which is all ones."""
    scales: np.ndarray
    """(messages, models): what a message was divided by, in the steps that rescale."""
    sums: np.ndarray
    """(columns, models): the likelihood, but for those scales."""


class Recursion:
    """The tree, hung from its target, as a list of steps: multiply two messages, and carry the product up a branch.

    `potentials` are (branches, 4, 4, lanes), by the base above and the base below. The last branch leads to the target;
    in its place stands `top` (5, 4, lanes), by the target's base, with the lanes' weights multiplied in.
    Lane `rate * models + model` belongs to `model`.
    """

    def __init__(self, tree: Tree, species: tuple[str, ...]) -> None:
        self.tree = tree.pruned(species).rooted_at(species[0])
        self.branches = max(len(self.tree.parents) - 2, 0)
        nothing = len(species)
        steps: list[tuple[int, int, int, bool]] = []
        waiting: list[list[tuple[int, int]]] = [[] for _ in self.tree.parents]

        def add_step(left: tuple[int, int], right: tuple[int, int], branch: int) -> tuple[int, int]:
            """Inputs and result are a row of `_Batch.rows`, and the leaves under it since the last rescaling."""
            leaves = left[1] + right[1]
            steps.append((left[0], right[0], branch, leaves >= _LEAVES_PER_RESCALING))
            return nothing + len(steps), 0 if steps[-1][3] else leaves

        for node, name in enumerate(self.tree.names[: self.branches]):
            inputs = [(species.index(name), 1), (nothing, 0)] if name else waiting[node]
            while len(inputs) > 2:  # a polytomy is joined in pairs, through the identity in the last branch's place
                inputs.append(add_step(inputs.pop(), inputs.pop(), self.branches - 1))
            waiting[self.tree.parents[node]].append(add_step(inputs[0], inputs[1], node))
        self._last = np.array(steps.pop()[:2] if steps else (nothing, nothing))
        self._steps = np.array(steps, np.int32).reshape(-1, 4)
        self._rescaled = nothing + 1 + np.flatnonzero(self._steps[:, 3])

    def log_likelihoods(self, patterns: np.ndarray, potentials: np.ndarray, top: np.ndarray, out: np.ndarray) -> None:
        """Fills `out` (patterns, models). A column with no informant gets 0."""
        for part, batch in self._batches(patterns, _with_identity(potentials), top, out.shape[1]):
            out[part] = self._logs(batch)

    def gradient(
        self, patterns: np.ndarray, potentials: np.ndarray, top: np.ndarray, coefficients: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The sum of `coefficients` (patterns, models) times the log-likelihoods, and its derivatives."""
        total, by_potentials, by_top = 0.0, np.zeros(potentials.shape), np.zeros(top.shape)
        potentials = _with_identity(potentials)
        for part, batch in self._batches(patterns, potentials, top, coefficients.shape[1]):
            total += float((coefficients[part] * self._logs(batch)).sum())
            seeds = np.tile(coefficients[part] / batch.sums, top.shape[2] // coefficients.shape[1])
            outside = np.zeros_like(batch.messages)
            _outside_top(batch.rows, self._last, batch.messages, top, seeds, outside, by_top)
            _outside(self._steps, batch.recipes, potentials, batch.messages, batch.scales, outside, by_potentials)
        by_potentials[-1:] = 0
        return total, by_potentials, by_top

    def _logs(self, batch: _Batch) -> np.ndarray:
        logs = np.log(batch.sums)
        for row in self._rescaled:
            logs += np.log(batch.scales[batch.rows[row]])
        return logs

    def _batches(
        self, patterns: np.ndarray, potentials: np.ndarray, top: np.ndarray, models: int
    ) -> Iterator[tuple[slice, _Batch]]:
        steps, lanes, species = len(self._steps), top.shape[2], patterns.shape[1]
        size = max(min(_BATCH // ((steps + 1) * lanes), len(patterns)), 32)
        messages, scales = np.empty((5 + steps * size, 4, lanes)), np.empty((5 + steps * size, models))
        messages[:4], messages[MISSING], scales[MISSING] = np.eye(4)[:, :, None], 1, 1
        for start in range(0, len(patterns), size):
            part = slice(start, min(start + size, len(patterns)))
            rows = np.empty((species + 1 + steps, part.stop - start), np.int32)
            rows[:species], rows[species] = patterns[part].T, MISSING
            recipes = _plan(self._steps, rows)
            _inside(self._steps, recipes, potentials, messages, scales)
            sums = _inside_top(rows, self._last, messages, top, models)
            yield part, _Batch(rows, recipes, messages[: len(recipes)], scales, sums)


def _with_identity(potentials: np.ndarray) -> np.ndarray:
    potentials = potentials.copy()
    potentials[-1:] = np.eye(4)[:, :, None]
    return potentials


@kernel
def _plan(steps: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Fill in the steps' rows, with a new message for each distinct pair of inputs. Returns the recipes."""
    columns = rows.shape[1]
    recipes, count = np.empty((5 + len(steps) * columns, 3), np.int32), 5
    keys, made = np.empty(columns, np.int64), np.empty(columns, np.int32)
    for step in range(len(steps)):
        left, right, row = rows[steps[step, 0]], rows[steps[step, 1]], rows[len(rows) - len(steps) + step]
        for column in range(columns):
            keys[column] = left[column] * len(recipes) + right[column]
        numbers, firsts = number_keys(keys)
        for number in range(len(firsts)):
            one, other = left[firsts[number]], right[firsts[number]]
            made[number] = MISSING  # a clade with nothing observed is dropped
            if one != MISSING or other != MISSING:
                recipes[count, 0], recipes[count, 1], recipes[count, 2], made[number] = step, one, other, count
                count += 1
        for column in range(columns):
            row[column] = made[np.uint32(numbers[column])]
    return recipes[:count]


@kernel
def _inside(
    steps: np.ndarray, recipes: np.ndarray, potentials: np.ndarray, messages: np.ndarray, scales: np.ndarray
) -> None:
    """message[above] = sum over below of potential[above, below] * left[below] * right[below]."""
    lanes, models = messages.shape[2], scales.shape[1]
    joined = np.empty((4, lanes))
    for made in range(5, len(recipes)):
        step, left, right = recipes[made, 0], recipes[made, 1], recipes[made, 2]
        branch = steps[step, 2]
        for below in range(4):
            for lane in range(lanes):
                joined[below, lane] = messages[left, below, lane] * messages[right, below, lane]
        for above in range(4):
            for lane in range(lanes):
                total = 0.0
                for below in range(4):
                    total += potentials[branch, above, below, lane] * joined[below, lane]
                messages[made, above, lane] = total
        if steps[step, 3]:
            for model in range(models):
                scale = 1e-300
                for above in range(4):
                    for lane in range(model, lanes, models):
                        scale += messages[made, above, lane]
                for above in range(4):
                    for lane in range(model, lanes, models):
                        messages[made, above, lane] /= scale
                scales[made, model] = scale


@kernel
def _inside_top(rows: np.ndarray, last: np.ndarray, messages: np.ndarray, top: np.ndarray, models: int) -> np.ndarray:
    """sum[model] = sum over its lanes and the base below of top[target, below] * left[below] * right[below]."""
    lanes = messages.shape[2]
    sums, terms = np.empty((rows.shape[1], models)), np.empty(lanes)
    for column in range(rows.shape[1]):
        target, left, right = rows[0, column], rows[last[0], column], rows[last[1], column]
        for lane in range(lanes):
            total = 0.0
            for below in range(4):
                total += top[target, below, lane] * messages[left, below, lane] * messages[right, below, lane]
            terms[lane] = total
        for model in range(models):
            total, lane = 1e-300, model
            while lane < lanes:
                total += terms[np.uint32(lane)]
                lane += models
            sums[column, model] = 1.0 if left == MISSING and right == MISSING else total
    return sums


@kernel
def _outside_top(
    rows: np.ndarray,
    last: np.ndarray,
    messages: np.ndarray,
    top: np.ndarray,
    seeds: np.ndarray,
    outside: np.ndarray,
    by_top: np.ndarray,
) -> None:
    """The chain rule through `_inside_top`. `seeds` (columns, lanes) are the derivatives by its sums."""
    lanes = messages.shape[2]
    for column in range(rows.shape[1]):
        target, left, right = rows[0, column], rows[last[0], column], rows[last[1], column]
        if left == MISSING and right == MISSING:
            continue
        for below in range(4):
            for lane in range(lanes):
                seed, one, other = seeds[column, lane], messages[left, below, lane], messages[right, below, lane]
                through = seed * top[target, below, lane]
                by_top[target, below, lane] += seed * one * other
                outside[left, below, lane] += through * other
                outside[right, below, lane] += through * one


@kernel
def _outside(
    steps: np.ndarray,
    recipes: np.ndarray,
    potentials: np.ndarray,
    messages: np.ndarray,
    scales: np.ndarray,
    outside: np.ndarray,
    by_potentials: np.ndarray,
) -> None:
    """The chain rule through `_inside`, last message first. `outside` holds the derivatives by the messages."""
    lanes, models = messages.shape[2], scales.shape[1]
    joined, through = np.empty(lanes), np.empty(lanes)
    for made in range(len(recipes) - 1, 4, -1):
        step, left, right = recipes[made, 0], recipes[made, 1], recipes[made, 2]
        branch = steps[step, 2]
        if steps[step, 3]:
            for above in range(4):
                for lane in range(lanes):
                    outside[made, above, lane] /= scales[made, lane % models]
        for below in range(4):
            for lane in range(lanes):
                joined[lane] = messages[left, below, lane] * messages[right, below, lane]
                total = 0.0
                for above in range(4):
                    total += outside[made, above, lane] * potentials[branch, above, below, lane]
                through[lane] = total
            for above in range(4):
                for lane in range(lanes):
                    by_potentials[branch, above, below, lane] += outside[made, above, lane] * joined[lane]
            for lane in range(lanes):
                outside[left, below, lane] += through[lane] * messages[right, below, lane]
            for lane in range(lanes):
                outside[right, below, lane] += through[lane] * messages[left, below, lane]
