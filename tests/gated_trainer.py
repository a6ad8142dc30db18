"""A plugged-in grader whose training waits, so that a test can see which process has each model."""

import os
import shutil
import time
from pathlib import Path

from trainers.rules import RegexpRuleTrainer


class GatedTrainer(RegexpRuleTrainer):
    def complete(self, settings, questions):
        return type(settings)(**{**vars(super().complete(settings, questions)), "shared": False})

    def fit(self, settings, training_data, folders, progress):
        gates = Path(os.environ["GATES"])
        (gates / f"{next(iter(training_data.questions))}-{settings.seed}.waiting").write_text(
            str(os.getpid())
        )
        while not (gates / "open").exists():
            time.sleep(0.05)
        return super().fit(settings, training_data, folders, progress)


def install(folder):
    """As a package with an entry point. Gives the folder to put on the path."""
    (about := folder / "gated-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: gated\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[sag_lens.trainers]\ngated = gated_trainer:TRAINER\n")
    shutil.copy(__file__, folder)
    return str(folder)


TRAINER = GatedTrainer()
