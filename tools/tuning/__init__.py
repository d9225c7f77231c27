"""What the scripts that train and measure the tuner share."""
