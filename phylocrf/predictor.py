"""The model as its users hold it: one that predicts, and is saved and loaded."""

from dataclasses import replace
from typing import Any, Self

from phylocrf.dataset import Paths
from phylocrf.formats.files import FilePath, atomic, check_outputs, input_paths
from phylocrf.model.file import encode_model, read_model
from phylocrf.model.gene_model import GeneModel
from phylocrf.prediction import Prediction, predict


class Model(GeneModel):
    """A trained gene model. `phylocrf.train` makes one, and `Model.load` opens one."""

    def predict(self, genome: FilePath | None = None, alignment: Paths = (), **options: Any) -> Prediction:
        """Predict the genes of a genome.

        Parameters
        ----------
        genome, alignment, **options
            As for `phylocrf.predict`.

        Returns
        -------
        Prediction
            The genes, in the genome's order.

        Raises
        ------
        InputError
            If an input cannot be read, or does not fit the model.
        """
        return predict(self, genome, alignment, **options)

    def save(self, path: FilePath) -> None:
        """Write the model to a file, whole or not at all.

        Parameters
        ----------
        path
            The file to write.

        Raises
        ------
        InputError
            If it cannot be written, or is one that the model was trained from.
        """
        check_outputs([path], self.trained_from)
        with atomic(path) as draft:
            draft.write_bytes(encode_model(self))

    @classmethod
    def load(cls, path: FilePath) -> Self:
        """Open a model that this release or an earlier one saved.

        Parameters
        ----------
        path
            The model file, which may be compressed.

        Returns
        -------
        Model

        Raises
        ------
        InputError
            If the file is no model, is damaged, or comes from a newer release.
        """
        return replace(read_model(path, cls), loaded_from=tuple(input_paths([path])))
