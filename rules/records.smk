# For flockcast's rules, the records beside the results decide what reruns; a user's own rules keep Snakemake's ways.
# Snakemake has no public means to that, so this file leans on its internals, and pyproject.toml bounds its version.

import snakemake.workflow as snakemake_workflow
from snakemake.io import _IOFile
from snakemake.jobs import Job as SnakemakeJob
from snakemake.settings.enums import RerunTrigger

from flockcast.pipeline.planning.staleness import Judge
from flockcast.pipeline.planning.upgrade import unlink_provenance
from flockcast.pipeline.records import SIMULATE
from flockcast.study import get_stage


def is_ours(job):
    return get_stage(job.rule) is not None


def replay_runs(*arguments):
    from flockcast.pipeline.simulating.replay import replay

    return replay(*arguments)


class RecordsBesideResults:
    def __init__(self, *, dag, **options):
        super().__init__(dag=dag, **options)
        self.judge = Judge(dag, replay_runs)

    def params_changed(self, job, file=None):
        if not is_ours(job):
            return super().params_changed(job, file)
        # A cluster job sees a part of the workflow only, and is told what to run.
        objection = workflow.is_main_process and self.judge.objection(job)
        return Objection(job, objection) if objection else ()

    def has_metadata(self, job):
        return is_ours(job) or super().has_metadata(job)

    def has_outdated_metadata(self, job):
        return not is_ours(job) and super().has_outdated_metadata(job)

    def input_changed(self, job, file=None):
        return () if is_ours(job) else super().input_changed(job, file)

    def code_changed(self, job, file=None):
        return () if is_ours(job) else super().code_changed(job, file)

    def software_stack_changed(self, job, file=None):
        return () if get_stage(job.rule) == SIMULATE else super().software_stack_changed(job, file)

    def _conda_env(self, job):
        """Snakemake would store the whole list of pins for each result, even where no env is used."""
        in_use = workflow.deployment_settings.deployment_method or not is_ours(job)
        return super()._conda_env(job) if in_use else None

    async def incomplete(self, job):
        return [] if is_ours(job) else await super().incomplete(job)

    # Our files are replaced whole. One that is marked `update` needs no copy, and outlasts the failure of its group.
    def backup_output(self, path):
        if not self.replaced_whole(path):
            super().backup_output(path)

    def restore_output(self, path):
        return path.exists() if self.replaced_whole(path) else super().restore_output(path)

    def replaced_whole(self, path):
        return path.parts[0] == "results" and path.name in ("run.h5", "model.safetensors")


class Objection(list):
    """A job's outputs, which Snakemake prints as the reason to make them again."""

    def __init__(self, job, reason):
        super().__init__(job.output)
        self.reason = reason

    def __str__(self):
        return self.reason


async def outputs_older_than_script(job, by_age=SnakemakeJob.outputs_older_than_script_or_notebook):
    """A fresh clone or install has new scripts with the old text."""
    if not is_ours(job):
        async for path in by_age(job):
            yield path


async def is_newer(file, time, by_mtime=_IOFile.is_newer):
    """Records judge our rules' inputs by content, since `cp -r`, `tar` and `git clone` reorder modification times."""
    has_records = RerunTrigger.PARAMS in workflow.rerun_triggers and file.rule and get_stage(file.rule)
    return not has_records and await by_mtime(file, time)


unlink_provenance()
_IOFile.is_newer = is_newer
SnakemakeJob.outputs_older_than_script_or_notebook = outputs_older_than_script
for backend in (snakemake_workflow.FilePersistence, snakemake_workflow.DbPersistence):
    setattr(snakemake_workflow, backend.__name__, type(backend.__name__, (RecordsBesideResults, backend), {}))
