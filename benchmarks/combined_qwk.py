"""Mean test QWK over several runs' questions. A later run's question replaces an earlier one's.

python benchmarks/combined_qwk.py RUN OTHER_RUN
"""

import sys

from sag_core.analysis.scores import by_question, grader_pairs
from sag_core.metrics.agreement import mean_qwk
from sag_core.store.results.runs import get_run, load_graded
from sag_core.store.workspace import open_workspace

if __name__ == "__main__":
    runs = [get_run(open_workspace(), name) for name in sys.argv[1:]]
    graded = {name: rows for run in runs for name, rows in by_question(load_graded(run)).items()}
    print(mean_qwk([grader_pairs(rows) for rows in graded.values()]))
