from stream_miner.files import basket_files
from stream_miner.files.notes import Notes
from stream_miner.mining.batch import Batch


def read_baskets(data, **options):
    return basket_files.read_baskets(data, Notes(), **options)


def batch_of_frame(frame, basket_column=None, item_column=None, time_column=None, **options):
    columns = {"basket_column": basket_column, "item_column": item_column, "time_column": time_column}
    return Batch.join(list(read_baskets(frame, **columns, **options)))
