"""Games, the Bradley-Terry fit, resampling and intervals."""
