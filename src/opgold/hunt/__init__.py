"""`opgold hunt`: generates small valid models, and turns those that fail into a short list of causes."""
