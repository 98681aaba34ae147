"""OpenCV's DNN module as a runtime for opgold. A worker imports this file too, so it stays empty."""
