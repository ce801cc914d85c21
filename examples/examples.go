// Package examples embeds API files, for the self-test and the benchmark.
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

	// VoucherFile is the text of shop/voucher.yaml.
	//
	//go:embed shop/voucher.yaml
	VoucherFile string

	// FoodFile is the text of contest/food.yaml.
	//
	//go:embed contest/food.yaml
	FoodFile string
)
