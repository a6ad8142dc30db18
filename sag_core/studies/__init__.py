"""The two studies of Zeng et al.: their set-up, each participant's steps, and the results."""
