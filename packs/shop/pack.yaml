# An example of a pack of your own. docs/guides/packs.md shows how to run it.
name: shop
