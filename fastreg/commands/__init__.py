"""The subcommands that measure. Heavy imports wait until one runs, so that --help is quick."""
