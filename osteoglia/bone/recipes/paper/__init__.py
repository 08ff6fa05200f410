"""The three stages with the sizes and settings of Oh et al. (2024). Each `OURS` lists what that paper leaves open."""
