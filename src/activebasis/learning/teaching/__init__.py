"""Teaching a model by clicks, boxes and labelled images."""
