"""The model as its users hold it: one that can predict."""

from typing import Any

from phylocrf.dataset import Paths
from phylocrf.formats.files import FilePath
from phylocrf.model.gene_model import GeneModel
from phylocrf.prediction import Prediction, predict


class Model(GeneModel):
    """A trained gene model. `phylocrf.train` makes one, and `Model.load` opens one."""

    def predict(self, genome: FilePath | None = None, alignment: Paths = (), **options: Any) -> Prediction:
        """The genes of a genome. The options are those of `phylocrf.predict`."""
        return predict(self, genome, alignment, **options)
