import os
import runpy
from pathlib import Path

import pytest

from sag_core.errors import DownloadError
from sag_core.rubric import DEFAULT_MATCHER, get_matcher

BENCHMARK = Path(__file__).parents[1] / "benchmarks" / "cue_matching.py"


@pytest.mark.skipif(not os.environ.get("SAG_DATA"), reason="SAG_DATA names no public data folder")
def test_default_cues_agree_with_the_alignments_of_ists():
    try:
        matcher = get_matcher(DEFAULT_MATCHER, "en")
    except DownloadError as error:
        pytest.skip(str(error))
    benchmark = runpy.run_path(str(BENCHMARK))
    cases = benchmark["read_cases"](Path(os.environ["SAG_DATA"]) / "ists")
    f1 = benchmark["pooled_f1"](benchmark["count_words"](cases, matcher))
    assert f1[benchmark["THRESHOLDS"].tolist().index(matcher.cue_threshold)] >= 0.78
