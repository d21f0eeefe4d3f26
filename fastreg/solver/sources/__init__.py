"""Where the rows of a problem come from. `base.Source` is what the router asks of each."""
