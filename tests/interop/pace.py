"""Which cases of a test run every time, and which only under `cargo xtask test --full`."""

import pytest


def slow_unless(is_quick, cases):
    """Each case is one argument, or a tuple of them."""
    cases = [case if isinstance(case, tuple) else (case,) for case in cases]
    return [pytest.param(*case, marks=() if is_quick(*case) else pytest.mark.slow) for case in cases]
