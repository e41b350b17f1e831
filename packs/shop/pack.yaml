# An example of a pack of your own. docs/guides/packs.md shows how to make one.
name: shop
