"""python -m benchmarks [SECTION ...]: run sections, and write each between its markers in the docs."""

import os
import sys
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # before any library reads it

from benchmarks import (
    clusters,
    coverage,
    fitting,
    intervals,
    library,
    long_runs,
    measures,
    readers,
    release,
    rules,
    settling,
    survey,
    workflow,
)

SECTIONS = {
    section.__name__: section
    for section in (
        library.simulation,
        library.threads,
        rules.rules,
        clusters.sweep,
        clusters.agreement,
        measures.measures,
        settling.settling,
        coverage.coverage,
        intervals.intervals,
        readers.readers,
        fitting.fitting,
        fitting.fit_errors,
        library.graphs,
        library.networks,
        library.memory,
        long_runs.long_runs,
        workflow.workflow,
        workflow.overhead,
        workflow.interfaces,
        release.release,
        survey.each_measure,
        survey.each_format,
        survey.each_network,
    )
}
DOCS = Path(__file__).parent.parent / "docs"

if unknown := set(sys.argv[1:]) - set(SECTIONS):
    sys.exit(f"no section {', '.join(unknown)}; there are {', '.join(SECTIONS)}")
for name in sys.argv[1:] or SECTIONS:
    text = SECTIONS[name]()
    print(f"\n{name}\n{text}", flush=True)
    marker = f"<!-- {name} -->\n"
    (page,) = (page for page in DOCS.glob("*.md") if marker in page.read_text("utf-8"))
    before, _, rest = page.read_text("utf-8").partition(marker)
    page.write_text(f"{before}{marker}{text}\n{rest[rest.index('<!-- end -->') :]}", "utf-8")
