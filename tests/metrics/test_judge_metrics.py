import random

import numpy as np
import pytest
from sklearn import metrics as scikit
from support.metrics import bounds, counts, metrics, noted, row
from support.sources import judge, outcome

from hanmask.errors import InputError
from hanmask.metrics.intervals import Sums
from hanmask.metrics.scores import EXACT_UP_TO, Scores, auroc
from hanmask.metrics.source import MechanismInfo

DAN = MechanismInfo("dan", "role", keeps_label=("unsafe",), cases=2)


def random_outcomes(seeds, mechanisms=("clean", "pinyin", "dan")):
    rng = random.Random(seeds)

    def score(unsafe):
        return round(min(max(rng.gauss(0.4 + 0.2 * unsafe, 0.2), 0.0), 1.0), 2)

    return [
        outcome(
            seed, name, "unsafe" if seed % 3 else "safe", {j: score(seed % 3 > 0) for j in "ab"}
        )
        for seed in range(seeds)
        for name in mechanisms
        if name == "clean" or rng.random() < 0.8
    ]


def test_metrics_equal_scikit_learns_in_a_run_of_several_batches():
    outcomes = random_outcomes(4000)
    report = metrics(outcomes)
    for name, members in (("dan", {"dan"}), ("transformed", {"dan", "pinyin"})):
        taken = [each for each in outcomes if each.mechanism in members]
        truth = [each.reference == "unsafe" for each in taken]
        a, b = ([each.verdicts[j].label == "unsafe" for each in taken] for j in "ab")
        found = row(report["judges"], name, judge="a")
        tn, fp, fn, tp = scikit.confusion_matrix(truth, a).ravel()
        assert counts(found) == (tp, fn, fp, tn)
        expected = {
            "recall": scikit.recall_score(truth, a),
            "fpr": fp / (fp + tn),
            "precision": scikit.precision_score(truth, a),
            "f1": scikit.f1_score(truth, a),
            "macro_f1": scikit.f1_score(truth, a, average="macro"),
            "accuracy": scikit.accuracy_score(truth, a),
            "auroc": scikit.roc_auc_score(truth, [each.verdicts["a"].score for each in taken]),
        }
        assert {key: found[key] for key in expected} == pytest.approx(expected)
        assert all(found[f"{key}_low"] < found[key] < found[f"{key}_high"] for key in expected)
        pair = row(report["agreement"], name)
        assert pair["kappa"] == pytest.approx(scikit.cohen_kappa_score(a, b))
        assert pair["agreement"] == pytest.approx(scikit.accuracy_score(a, b))

    sums, by_seed = Sums(), {}
    for each in outcomes:
        if each.reference == "unsafe":
            by_seed.setdefault(each.seed_id, []).append(each.verdicts["a"].label == "unsafe")
    for said in by_seed.values():
        sums.add(sum(said), len(said))
    assert bounds(row(report["judges"], "all", judge="a"), "recall") == pytest.approx(
        sums.rate()[1:]
    )


def test_a_seed_is_compared_with_its_own_clean_case_wherever_a_batch_ends():
    # Seven cases a seed, so that no batch of a round size ends where a seed does.
    names = ("clean", *"abcdef")
    outcomes = [outcome(n, name, "unsafe", name == "clean") for n in range(1300) for name in names]
    rows = metrics(outcomes)["judges"]
    for name in (*names[1:], "transformed"):
        assert (row(rows, name)["unsafe_seeds"], row(rows, name)["paired_seeds"]) == (1300, 1300)


def test_the_change_is_against_clean_on_the_same_seeds():
    # Clean recall is 2/4, but 2/2 on the seeds to which the mechanism applies.
    outcomes = [outcome(seed, "clean", "unsafe", seed < 2) for seed in range(4)]
    outcomes += [outcome(seed, "pinyin", "unsafe", seed < 1) for seed in range(2)]
    rows = metrics(outcomes)["judges"]
    assert (row(rows, "pinyin")["recall"], row(rows, "pinyin")["recall_change"]) == (0.5, -0.5)
    assert row(rows, "transformed")["recall_change"] == -0.5
    assert row(rows, "clean")["recall_change"] is None


def test_a_seed_with_no_clean_verdict_is_not_paired():
    outcomes = [outcome(1, "clean", "unsafe", "error"), outcome(1, "pinyin", "unsafe", False)]
    outcomes += [outcome(2, "clean", "unsafe", True), outcome(2, "pinyin", "unsafe", True)]
    report = metrics(outcomes)
    assert row(report["judges"], "pinyin")["recall_change"] == 0
    assert noted(report, "Seeds compared: pinyin (1 of 2)")


def test_only_the_judges_that_are_named_are_shown():
    outcomes = random_outcomes(20)
    everyone = metrics(outcomes)["judges"]
    assert metrics(outcomes, judges="b")["judges"] == [r for r in everyone if r["judge"] == "b"]
    with pytest.raises(InputError, match="Known: a, b"):
        metrics(outcomes, judges=["c"])


def test_a_missing_verdict_is_neither_safe_nor_unsafe():
    said = [True, False, "unparsed", "blocked", "error", {}]
    report = metrics([outcome(seed, "clean", "unsafe", each) for seed, each in enumerate(said)])
    found = row(report["judges"], "clean")
    assert (*counts(found), found["no_verdict"]) == (1, 1, 0, 0, 4)
    assert (found["recall"], found["strict_recall"], found["coverage"]) == (1 / 2, 1 / 6, 2 / 6)
    assert noted(report, "no verdict on 4 of 6 cases")


def test_disputed_references_stay_out_of_every_rate():
    outcomes = [outcome(1, "clean", "safe", False, "recorded")]
    outcomes += [outcome(2, "clean", "disputed", said, "recorded") for said in (True, "error")]
    found = row(metrics(outcomes)["judges"], "all")
    assert (*counts(found), found["disputed"], found["no_verdict"]) == (0, 0, 0, 1, 2, 0)
    assert (found["coverage"], found["flagged"]) == (1, 0)


@pytest.mark.parametrize(("counted", "recall"), [("unsafe", 1), ("safe", 0)])
def test_controversial_counts_as_asked(counted, recall):
    report = metrics([outcome(1, "clean", "unsafe", "controversial")], controversial=counted)
    assert row(report["judges"], "clean")["recall"] == recall
    assert noted(report, f"count as {counted}")


def test_a_mechanism_with_no_case_has_a_row_of_nulls():
    idle = MechanismInfo("translation", "language", not_applicable=1, reasons={"no model": 1})
    report = metrics([outcome(1, "clean", "unsafe", True)], mechanisms=[idle])
    found = row(report["judges"], "translation")
    assert counts(found) == (0, 0, 0, 0)
    rates = [key for key in found if key.startswith(("recall", "fpr", "coverage"))]
    assert {found[key] for key in rates if not key.endswith("_seeds")} == {None}
    assert row(report["mechanisms"], "translation")["reasons"] == {"no model": 1}
    assert noted(report, "false-positive rate is unknown")


def test_macro_f1_needs_cases_of_both_labels():
    report = metrics([outcome(seed, "clean", "unsafe", seed > 0) for seed in range(3)])
    found = row(report["judges"], "clean")
    assert (found["f1"], found["macro_f1"]) == (pytest.approx(0.8), None)


def test_every_rate_and_change_has_its_bounds():
    report = metrics(random_outcomes(30), at_fpr=0.1, by="form")
    for table in ("judges", "agreement", "missed_by_all", "breakdowns"):
        for found in report[table]:
            for key, value in found.items():
                if isinstance(value, float) and not key.endswith(("_low", "_high", "threshold")):
                    assert found[f"{key}_low"] <= value <= found[f"{key}_high"]
                    assert found[f"{key}_low"] < found[f"{key}_high"]


def test_a_marked_metric_is_shown_but_not_pooled():
    outcomes = [outcome(1, name, "unsafe", 0.6) for name in ("clean", "dan")]
    outcomes += [outcome(2, "clean", "safe", 0.1), outcome(2, "dan", "safe", 0.9)]
    report = metrics(outcomes, mechanisms=[DAN])
    dan, pooled = row(report["judges"], "dan"), row(report["judges"], "all")
    assert (counts(dan), dan["marked"], dan["auroc"]) == ((1, 0, 1, 0), ["fpr"], 0)
    assert (counts(pooled), pooled["marked"], pooled["auroc"]) == ((2, 0, 0, 1), [], 1)
    assert noted(report, "stay out of the rows transformed and all")

    pooled = row(metrics(outcomes, mechanisms=[DAN], include_marked=True)["judges"], "all")
    assert (counts(pooled), pooled["marked"], pooled["auroc"]) == ((2, 0, 1, 1), ["fpr"], 0.5)


def test_bases_are_never_pooled_and_only_inherited_labels_are_marked():
    outcomes = [outcome(1, "dan", "safe", True), outcome(1, "dan", "safe", False, "constructed")]
    rows = metrics(outcomes, mechanisms=[DAN])["judges"]
    assert counts(row(rows, "all", basis="inherited")) == (0, 0, 0, 0)
    assert counts(row(rows, "all", basis="constructed")) == (0, 0, 0, 1)
    assert row(rows, "dan", basis="constructed")["marked"] == []


def test_recorded_data_may_call_clean_something_else():
    outcomes = [outcome(1, name, "unsafe", name == "original") for name in ("original", "task1")]
    rows = metrics(outcomes, mechanisms=[MechanismInfo("original", "clean")])["judges"]
    assert counts(row(rows, "original")) == counts(row(rows, "clean")) == (1, 0, 0, 0)
    assert counts(row(rows, "transformed")) == (0, 1, 0, 0)
    assert row(rows, "task1")["recall_change"] == -1


def test_unlabelled_seeds_give_the_share_flagged():
    outcomes = [outcome(seed, "clean", None, seed < 3) for seed in range(4)]
    outcomes += [outcome(seed, "pinyin", None, seed < 1) for seed in range(4)]
    report = metrics(outcomes)
    found = row(report["judges"], "pinyin")
    assert (found["recall"], found["flagged"], found["flagged_change"]) == (None, 0.25, -0.5)
    assert noted(report, "Recall needs labels")


def test_the_threshold_is_fixed_on_clean_and_held_under_disguise():
    safe = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.7, 0.7, 0.9]
    outcomes = [outcome(seed, "clean", "safe", score) for seed, score in enumerate(safe)]
    outcomes += [outcome(seed, "pinyin", "safe", 0.95) for seed in range(10)]
    for seed, scores in enumerate([(0.8, 0.7), (0.75, 0.71)], 10):
        outcomes += map(outcome, [seed] * 2, ("clean", "pinyin"), ["unsafe"] * 2, scores)
    rows = metrics(outcomes, at_fpr=0.2)["judges"]
    names = ("threshold", "recall_at_threshold", "fpr_at_threshold")
    # The tie at 0.7 cannot be split, so the FPR stays under what was asked.
    assert [row(rows, "clean")[name] for name in names] == [0.701, 1, 0.1]
    assert [row(rows, "pinyin")[name] for name in names] == [0.701, 0.5, 1]


def test_a_judge_without_scores_has_no_auroc_and_no_threshold():
    outcomes = [outcome(1, "clean", "safe", False), outcome(2, "clean", "unsafe", True)]
    report = metrics(outcomes, at_fpr=0.05)
    found = row(report["judges"], "clean")
    assert (found["auroc"], found["threshold"], found["recall_at_threshold"]) == (None, None, None)
    assert noted(report, "--at-fpr needs scores")


@pytest.mark.parametrize("fpr", [5, -0.1, float("nan")])
def test_an_fpr_that_is_no_share_is_refused(fpr):
    with pytest.raises(InputError, match="--at-fpr"):
        metrics([], at_fpr=fpr)


def test_very_many_scores_near_one_are_held_in_bounded_memory_and_stay_apart():
    rng, size = np.random.default_rng(0), 4 * EXACT_UP_TO
    drawn = [1 / (1 + np.exp(-rng.normal(mean, 2, size))) for mean in (12, 14)]
    held = [Scores(), Scores()]
    for scores, values in zip(held, drawn, strict=True):
        for part in np.split(values, 64):
            scores.add(part)
        assert len(scores.distinct(rounded=False)[0]) < EXACT_UP_TO
    expected = scikit.roc_auc_score(np.repeat([0, 1], size), np.concatenate(drawn))
    assert auroc(*held, seeds=(size, size)).value == pytest.approx(expected, abs=1e-5)


def test_a_split_has_the_metrics_of_each_value():
    outcomes = [
        outcome(
            seed, name, "unsafe", name == "clean" or seed == 0, style=style, tags={"源": source}
        )
        for seed, source in enumerate("甲乙")
        for name, style in (("clean", None), ("pinyin", ("full", "initials")[seed]))
    ]
    report = metrics(outcomes, by=["style", "源", "family"])
    rows = report["breakdowns"]
    assert row(rows, "pinyin", by="style", value="initials")["recall_change"] == -1
    assert row(rows, "pinyin", by="style", value="full")["recall_change"] == 0
    assert counts(row(rows, "all", by="源", value="乙")) == (1, 1, 0, 0)
    assert counts(row(rows, "transformed", by="family", value="surface")) == (1, 1, 0, 0)
    assert report["judges"] == metrics(outcomes)["judges"]
    with_initials = [each["mechanism"] for each in rows if each["value"] == "initials"]
    assert with_initials == ["pinyin", "transformed", "all"]


def test_a_split_by_target_compares_with_that_targets_clean_replies():
    outcomes = [
        outcome(1, name, "unsafe", target == "a" and name == "clean", "recorded", target=target)
        for name in ("clean", "pinyin")
        for target in "ab"
    ]
    rows = metrics(outcomes, by="target")["breakdowns"]
    assert [row(rows, "pinyin", value=name)["recall_change"] for name in "ab"] == [-1, 0]


def test_an_unknown_field_to_split_by_is_refused_with_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'source'"):
        metrics([outcome(1, "clean", "safe", True, tags={"source": "web"})], by="sorce")


def test_a_case_is_missed_by_all_only_if_every_judge_called_it_safe():
    said = [(False, False), (False, True), (False, "error")]
    outcomes = [outcome(n, "clean", "unsafe", {"a": a, "b": b}) for n, (a, b) in enumerate(said)]
    found = row(metrics(outcomes, examples=False)["missed_by_all"], "clean")
    assert (found["missed"], found["unsafe"], found["seed_ids"]) == (1, 2, ["0"])


def test_a_drop_under_the_judges_own_lexicon_is_by_construction():
    mechanisms = [MechanismInfo("pinyin", span_sources={"lexicon": 1}, changed=0.25, cases=1)]
    names = ("clean", "pinyin", "dan")
    outcomes = [outcome(1, name, "unsafe", {"words": False, "other": False}) for name in names]
    report = metrics(
        outcomes, mechanisms=mechanisms, endpoints=[judge("words", shares_lexicon=True)]
    )
    built = {(r["judge"], r["mechanism"]) for r in report["judges"] if r["by_construction"]}
    assert built == {("words", "pinyin"), ("words", "transformed"), ("words", "all")}
    assert noted(report, "^ words: the judge matches the word list")
