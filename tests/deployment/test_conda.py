import subprocess
import sysconfig

from studies import QUICK, ROOT, promised

PREFIX = ROOT / "build/envs"
CONDA = ("--sdm", "conda", "--conda-prefix", str(PREFIX))


def test_the_quick_preset_runs_in_the_pinned_envs_and_borrows_nothing(study, quick):
    study.run("figures", *QUICK, *CONDA)
    logs = [log.read_text() for log in study.folder.glob("results/**/logs/**/*.log")]
    assert len(logs) > 100
    assert all("borrowed modules: none" in log and f" in {PREFIX}/" in log for log in logs)
    assert "simulate" not in study.planned("figures", *QUICK)
    assert promised(study.digests()).items() <= quick.digests().items()

    # The check above can fail: a package that only the host has is reported.
    leak = f"import sys; sys.path += {[sysconfig.get_path('purelib'), str(ROOT / 'src')]}; import tabulate"
    report = "from flockcast.pipeline.job import _borrowed; print(_borrowed())"
    python = next(PREFIX.glob("*/bin/python"))
    assert "tabulate" in subprocess.check_output([python, "-c", f"{leak}; {report}"], text=True)


def test_no_gpu_is_reserved_for_the_envs_cpu_build(study):
    model = "results/forecasts/liu/N~9/L~3/eta~1/beta~1/seed~500-519/gn_active/model.safetensors"
    overlay = study.overlay({"forecasts": {"liu": {"networks": {"gn_active": {"device": "cuda"}}}}})
    assert "has torch for the CPU" in study.refusal(model, *overlay, *CONDA)
    study.variables = {"CUDA_VISIBLE_DEVICES": ""}
    assert "this torch finds no GPU" in study.refusal(model, *overlay)
