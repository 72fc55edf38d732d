"""The image processors of Transformers, as pipelines."""
