"""What annotation tools export, as records with a plain column of texts and one of labels, spans or tags.

A tool needs an adapter only if its records are not like that already. To add one, subclass `Adapter` in a
file of its own, and list it here.
"""

from linear_core.readers.adapters.base import Adapter
from linear_core.readers.adapters.label_studio import LabelStudio, LabelStudioTable
from linear_core.readers.adapters.prodigy import Prodigy
from linear_core.readers.adapters.spacy import Spacy
from linear_core.readers.containers.base import Container

_ADAPTERS: tuple[type[Adapter], ...] = (LabelStudio, LabelStudioTable, Prodigy, Spacy)


def adapted(container: Container) -> Container:
    """The container, behind the adapter of the tool that wrote it, if any did."""
    return next((adapter(container) for adapter in _ADAPTERS if adapter.recognises(container)), container)
