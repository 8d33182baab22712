"""Transmissions as SigMF annotations, saved without harm to what a user or another program put in the file."""

from abrnet.io.annotations.file import AnnotationFile
from abrnet.io.annotations.findings import MAX_ANNOTATIONS, Findings

__all__ = ["MAX_ANNOTATIONS", "AnnotationFile", "Findings"]
