// Package examples embeds the API files of the example shop, for the self-test.
package examples

import _ "embed"

var (
	// ShopFile is the text of shop/shop.yaml.
	//
	//go:embed shop/shop.yaml
	ShopFile string

	// MinimalFile is the text of shop/minimal.yaml.
	//
	//go:embed shop/minimal.yaml
	MinimalFile string
)
