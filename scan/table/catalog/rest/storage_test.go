package rest

import (
	"encoding/json"
	"testing"
	"time"

	"prunefs/scan/store"
)

func TestCredentialsOfEachCloud(t *testing.T) {
	var answer tableAnswer
	err := json.Unmarshal([]byte(`{
		"config": {"s3.access-key-id": "wide", "s3.session-token": "of wide", "client.region": "eu-west-1"},
		"storage-credentials": [
			{"prefix": "s3://b/t", "config": {"s3.access-key-id": "narrow", "s3.secret-access-key": "s"}},
			{"prefix": "gs", "config": {"gcs.oauth2.token": "g", "gcs.oauth2.token-expires-at": 4102444800000}},
			{"prefix": "abfss://c@one.dfs.core.windows.net/", "config": {"adls.sas-token.one.dfs.core.windows.net": "?sig=1"}},
			{"prefix": "abfss", "config": {"adls.sas-token.two": "sig=2"}}]}`), &answer)
	if err != nil {
		t.Fatal(err)
	}
	var s storage
	s.update(&answer)
	for location, want := range map[string]store.Credentials{
		"s3://b/t/f":                             {AccessKeyID: "narrow", SecretAccessKey: "s"},
		"s3://b/u/f":                             {AccessKeyID: "wide", SessionToken: "of wide"},
		"gs://b/f":                               {BearerToken: "g", Expires: time.UnixMilli(4102444800000)},
		"abfss://c@one.dfs.core.windows.net/f":   {SAS: "sig=1"},
		"abfss://c@two.dfs.core.windows.net/f":   {SAS: "sig=2"},
		"abfss://c@three.dfs.core.windows.net/f": {},
	} {
		var got store.Credentials
		grant := s.grant(location)
		if grant.Credentials != nil {
			got, err = grant.Credentials.Get(t.Context())
		}
		if err != nil || got != want || grant.Region != "eu-west-1" {
			t.Errorf("%s gets %#v in %q (%v), want %#v", location, got, grant.Region, err, want)
		}
		// A new grant would mean a new store, with nothing cached.
		if s.update(&answer); s.grant(location) != grant {
			t.Errorf("%s has another grant after the table is loaded again", location)
		}
	}
}
