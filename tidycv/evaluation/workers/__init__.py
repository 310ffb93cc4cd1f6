"""The places where items of work can run: threads, processes and a Dask cluster."""
