import os
import signal
import subprocess
import time

import pandas as pd
import pytest
from studies import QUICK, promised

from flockcast import load_runs, simulate

# The test cluster keeps no accounts, and its one node has two cores.
WITHOUT_ACCOUNTING = (
    *("--slurm-status-command", "squeue", "--slurm-no-account"),
    *("--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2"),
)
pytestmark = pytest.mark.skipif(
    "FLOCKCAST_TEST_CLUSTER" not in os.environ, reason="submits only to the cluster of .ci/slurm"
)


def queued():
    return subprocess.check_output(["squeue", "--noheader"])


def jobs(form):
    return subprocess.check_output(["squeue", "--noheader", "--states", "all", "--format", form], text=True).split()


def wait_until(condition):
    deadline = time.monotonic() + 600
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def test_the_quick_preset_gives_the_same_results_through_slurm(study, quick):
    study.run("figures", *QUICK, "--profile", "profiles/slurm", *WITHOUT_ACCOUNTING)
    states = jobs("%T")
    assert 5 < len(states) < 40 and set(states) == {"COMPLETED"}
    results = study.digests()
    assert len(promised(results)) > 60 and promised(results).items() <= quick.digests().items()
    assert "quick/figures/wang7.png" in results


def test_a_job_that_outlives_its_driver_leaves_results_that_know_their_settings(study):
    contacts = "results/runs/N~4000/L~31.6/eta~2/beta~0/seed~0/steps~50000/t~50000/contacts.parquet"
    command = contacts, "--profile", "profiles/slurm", *WITHOUT_ACCOUNTING
    driver = study.start(*command, start_new_session=True, stdout=subprocess.DEVNULL)
    wait_until(queued)
    os.killpg(driver.pid, signal.SIGKILL)
    assert driver.wait() and not (study / contacts).exists()
    wait_until(lambda: not queued())
    study.run("--unlock")
    assert not study.planned(contacts)
    assert study.planned(contacts, *study.overlay({"contact_angle": 1})) == {"compute_contacts": 1}


def test_a_long_run_becomes_a_chain_of_jobs_that_each_fit_the_limit(study):
    runs = "results/runs/N~4000/L~31.6/eta~2/beta~0/seed~0/steps~800000/t~400000_800000/run.h5"
    limit, before = study.overlay({"max_runtime": "1m"}), jobs("%i")
    driver = study.start(runs, *limit, "--profile", "profiles/slurm", *WITHOUT_ACCOUNTING)
    unbroken = simulate(4000, 31.6, 2, steps=800_000, save_at=[400_000, 800_000])
    printed = driver.communicate()[0]
    assert driver.returncode == 0, printed[-6000:]
    assert {job.split("/")[1] for job in jobs("%i/%l") if job.split("/")[0] not in before} == {"1:00"}
    legs = [pd.read_csv(path, sep="\t")["s"].item() for path in study.folder.glob("results/**/simulate_leg/**/*.tsv")]
    assert len(legs) > 1 and 20 < max(legs) < 60 and "Failed: simulate_leg" not in printed
    (stored,) = load_runs(study / runs)
    assert (stored.polarization == unbroken.polarization).all() and (stored.positions == unbroken.positions).all()
    assert not study.planned(runs, *limit)


def test_a_group_requests_at_most_max_runtime(study):
    measures = ["k", "contacts", "rotation", "nematic", "spread", "speed"]
    entry = {"N": 20, "L": 3, "eta": [1, 2, 3, 4], "seeds": 0, "steps": 10, "measure": measures}
    config, before = study.overlay({"max_runtime": "96m", "studies": {"mine": entry}}), jobs("%i")
    options = "--profile", "profiles/slurm", *WITHOUT_ACCOUNTING, "--resources", "mem_mb=1000"  # one job at a time
    driver = study.start(
        "results/tables/mine.csv", *config, *options, start_new_session=True, stdout=subprocess.DEVNULL
    )
    wait_until(queued)
    os.killpg(driver.pid, signal.SIGKILL)
    driver.wait()
    limits = dict(job.split("/") for job in jobs("%i/%l") if job.split("/")[0] not in before)
    subprocess.run(["scancel", *limits], check=True)  # its 32 serial jobs would take minutes
    wait_until(lambda: not queued())
    assert list(limits.values()) == ["1:36:00"]
