"""Storing an annotation as if a person had drawn it in the app."""

from sag_core.store.editing.highlighting import write_annotation


def save_annotation(dataset, annotation):
    with dataset.workspace.writing() as connection:
        write_annotation(connection, dataset, annotation)
