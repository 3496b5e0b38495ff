"""Scores of reply links and of the conversations that they form, as in Kummerfeld et al. (2019). Logs are pooled."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching
from scipy.special import gammaln

from dialoguebert.data_contracts.ragged import Floats, Ints, offsets_of, owners, places
from dialoguebert.models.metrics import Comparison, ratio


@dataclass(frozen=True)
class Groups:
    sizes: Ints
    dialogues: Ints

    def total(self, values: Floats | Ints, weights: Floats) -> float:
        return float(values @ weights[self.dialogues])

    def entropy(self, weights: Floats, turns: float) -> float:
        return -self.total(self.sizes / turns * np.log(self.sizes / turns), weights)


@dataclass(frozen=True)
class Threading(Comparison):
    links: Floats  # [3, dialogues]: how many are right, true and predicted
    conversations: Floats  # the same, of those with more than one message
    paired: Floats  # [dialogues], the turns that the best one-to-one pairing of conversations gets right
    gold: Groups
    predicted: Groups
    shared: Groups  # what each true and each predicted conversation have in common

    @classmethod
    def of(cls, gold: Ints, predicted: Ints, offsets: Ints) -> Self:
        """Links are [2, links]: each labelled turn, and its parent. Context turns join conversations, then leave."""
        row, count = owners(offsets), len(offsets) - 1
        keys = [np.unique(child * len(row) + parent) for child, parent in (gold, predicted)]
        links = [
            np.bincount(row[each // len(row)], minlength=count) for each in (np.intersect1d(keys[0], keys[1]), *keys)
        ]

        turns = np.unique(gold[0])
        graphs = (sparse.coo_array((np.ones(len(each[0])), tuple(each)), (len(row),) * 2) for each in (gold, predicted))
        true, ours = (connected_components(graph, directed=False)[1][turns].astype(np.int64) for graph in graphs)
        found = [np.unique_all(labels) for labels in (true, ours, true * len(row) + ours)]
        groups = [Groups(each.counts, row[turns[each.indices]]) for each in found]
        true, ours = (each.inverse_indices[found[2].indices] for each in found[:2])  # of each shared group
        common = groups[2].sizes
        exact = (common > 1) & (common == groups[0].sizes[true]) & (common == groups[1].sizes[ours])
        counted = [groups[2].dialogues[exact], *(each.dialogues[each.sizes > 1] for each in groups[:2])]
        conversations = [np.bincount(each, minlength=count) for each in counted]
        paired = np.bincount(groups[2].dialogues, common * (best_partners(true, ours, common)[true] == ours), count)
        counts = [np.array(each, np.float64) for each in (links, conversations, paired)]
        return cls(count, counts[0], counts[1], counts[2], *groups)

    def shares(self, weights: Floats) -> dict[str, float]:
        sides = (self.gold, self.predicted, self.shared)
        turns = max(2.0, self.gold.total(self.gold.sizes, weights))
        true, ours, joint = (each.entropy(weights, turns) for each in sides)
        chance = expected_information(self.gold, self.predicted, weights, round(turns))
        true_pairs, our_pairs, both = (each.total(each.sizes * (each.sizes - 1), weights) for each in sides)
        chance_pairs = true_pairs * our_pairs / (turns * (turns - 1))
        return {
            **agreement("link", self.links @ weights),
            "one_minus_vi": 1 - (2 * joint - true - ours) / np.log(turns),
            "ari": above_chance(both, (true_pairs + our_pairs) / 2, chance_pairs),
            "ami": above_chance(true + ours - joint, max(true, ours), chance),
            "one_to_one": float(ratio(self.paired @ weights, self.gold.total(self.gold.sizes, weights))),
            **agreement("conversation", self.conversations @ weights),
        }


def agreement(name: str, counts: Floats) -> dict[str, float]:
    right, true, predicted = counts
    shares = {"f1": (2 * right, true + predicted), "precision": (right, predicted), "recall": (right, true)}
    return {f"{name}_{metric}": float(ratio(*parts)) for metric, parts in shares.items()}


def above_chance(value: float, best: float, chance: float) -> float:
    return 1.0 if np.isclose(best, chance) else (value - chance) / (best - chance)


def best_partners(true: Ints, ours: Ints, common: Ints) -> Ints:
    """For each true conversation, the predicted one that the best pairing gives it, or a number past them all."""
    alone = np.arange(true.max() + 1)
    cells = (np.append(true, alone).astype(np.int32), np.append(ours, ours.max() + 1 + alone).astype(np.int32))
    graph = sparse.csr_array((np.append(common + 1.0, np.ones(len(alone))), cells))
    return np.asarray(min_weight_full_bipartite_matching(graph, maximize=True)[1], np.int64)


def expected_information(gold: Groups, predicted: Groups, weights: Floats, turns: int) -> float:
    """By chance (Vinh et al., 2010). It sums over pairs of sizes; scikit-learn's sum over pairs of groups is slow."""
    true, ours = (np.bincount(each.sizes, weights[each.dialogues]) for each in (gold, predicted))
    a, b = (sizes.ravel() for sizes in np.meshgrid(np.flatnonzero(true), np.flatnonzero(ours)))
    least = np.maximum(1, a + b - turns)
    offsets = offsets_of(np.minimum(a, b) - least + 1)
    a, b, common = a[owners(offsets)], b[owners(offsets)], least[owners(offsets)] + places(offsets)
    factorial = gammaln(np.arange(turns + 1) + 1)  # its logarithm
    likelihood = factorial[a] + factorial[b] + factorial[turns - a] + factorial[turns - b] - factorial[turns]
    likelihood -= factorial[common] + factorial[a - common] + factorial[b - common] + factorial[turns - a - b + common]
    return float((true[a] * ours[b] * np.exp(likelihood) * common / turns * np.log(turns * common / (a * b))).sum())
