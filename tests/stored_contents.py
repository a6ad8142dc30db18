"""What a user sees of a graded workspace, read with calls that the last release had too."""

import json

import sag_core as sag
from sag_core.api.audit import load_audit
from sag_core.store.deleting.trash import list_trash
from sag_core.store.workspace import open_workspace

NEW_ANSWERS = ["Water enters by osmosis.", "The salt melts."]


def rows(frame, *columns):
    chosen = frame[list(columns)] if columns else frame
    return json.loads(chosen.to_json(orient="values", double_precision=4))


def of_run(name):
    run = sag.open_run(name)
    seen = {
        "predictions": rows(run.predictions(), "answer_id", "score", "predicted", "confidence"),
        "figures": rows(run.evaluate(), "question_id", "n", "qwk"),
    }
    if run.stored.record.scores_new_text:
        seen["new answers"] = rows(run.grade(NEW_ANSWERS), "predicted")
    if audit := load_audit(run.stored):
        shares = {attack.name: attack.earns_points.value for attack in audit.attacks}
        seen["audit"] = [audit.created, shares, [word.word for word in audit.words]]
    return seen


def of_dataset(name):
    data = sag.open_dataset(name)
    seen = {
        "answers": rows(data.answers(), "question_id", "answer_id", "text", "score"),
        "annotations": len(data.annotations()),
        "runs": {run: of_run(run) for run in sorted(data.runs())},
    }
    if name.startswith("class"):
        back = data.hand_back()
        feedback = back.feedback()
        edited = feedback[feedback.comments.map(bool)]
        seen["final scores"] = rows(data.final_scores(), "answer_id", "final_score", "scored_by")
        seen["feedback"] = rows(edited, "answer_id", "credited", "missing", "comments")
        settings = back._class.settings
        seen["settings"] = [settings.title, settings.out_of]
    return seen


def contents():
    return {name: of_dataset(name) for name in sag.list_datasets().name}


def trash():
    return [[item.kind, item.name] for item in list_trash(open_workspace())]
