package main

import (
	"prunefs/delta"
	"prunefs/scan/store"
	"prunefs/scan/store/azure"
	"prunefs/scan/store/gcs"
	"prunefs/scan/store/httpfile"
	"prunefs/scan/store/local"
	"prunefs/scan/store/s3"
	"prunefs/scan/table"
	"prunefs/scan/table/catalog/glue"
	"prunefs/scan/table/catalog/rest"
	"prunefs/scan/table/folder"
	"prunefs/scan/table/iceberg"
	"prunefs/scan/table/texttable"
	"prunefs/views"
)

// registry names every store, table format and catalog that prunefs reads.
func registry() views.Registry {
	return views.Registry{
		Drivers: []func(*store.Registry) store.Driver{
			local.NewDriver,
			s3.NewDriver,
			gcs.NewDriver,
			azure.NewDriver,
			httpfile.NewDriver,
		},
		Formats: []func(*table.Lake) table.Format{
			delta.New,
			iceberg.New,
			texttable.New,
		},
		Catalogs: []func(*table.Lake) table.Catalog{
			folder.New,
			rest.New,
			glue.New,
		},
	}
}
