"""When a training ends, and which weights it keeps."""

from hypothesis import given
from hypothesis import strategies as st

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.models.training.program import Plan
from dialoguebert.models.training.schedule import Schedule
from dialoguebert.models.training.stopping import has_stalled, last_step, latest_is_worth_keeping


def validations(*accuracies, losses=None):
    losses = losses or [1] * len(accuracies)
    return [{"accuracy": {"x": each}, "loss": {"x": loss}} for each, loss in zip(accuracies, losses, strict=True)]


def plan(**options):
    return Plan(FinetuneConfig(), steps=1000, learning_rate=1, seed=0, validate_every=100, **options)


@given(st.integers(2, 200), st.floats(0, 0.9), st.data())
def test_a_changed_schedule_stays_within_the_peak_and_ends_near_zero(steps, warmup, data):
    now = data.draw(st.integers(1, steps - 1))
    planned, last = Schedule.of(steps, warmup), data.draw(st.integers(now + 1, steps))
    changed = planned.ending(now, last)
    assert all(0 < changed.level(step) <= 1 for step in range(now + 1, last + 1))
    assert (changed.steps, changed.level(last + 1)) == (last, 0)
    assert now < planned.warmup or changed.level(now + 1) <= planned.level(now)


def test_a_near_tie_goes_to_the_later_weights_unless_dev_is_large():
    assert latest_is_worth_keeping(validations(90, 88), targets=20)
    assert not latest_is_worth_keeping(validations(90, 88), targets=2000)


def test_a_falling_loss_is_progress_too():
    assert has_stalled(validations(80, 90, 90, 89), patience=2)
    assert not has_stalled(validations(80, 90, 90, 89, losses=[3, 2, 2, 1]), patience=2)
    assert not has_stalled(validations(90, 80), patience=2)


def test_a_stall_leaves_one_more_stretch_to_wind_down():
    assert last_step(plan(patience=2), 400, 1, validations(80, 90, 90, 89)) == 500
    assert last_step(plan(patience=0), 400, 1, validations(80, 90, 90, 89)) == 1000


def test_a_time_budget_follows_the_pace_so_far():
    assert [last_step(plan(seconds=60), 100, spent, []) for spent in (1, 20, 90)] == [1000, 300, 101]
