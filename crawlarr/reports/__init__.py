"""The output files. They read the store and never see the crawler."""
