package store_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"prunefs/scan/store"
)

func TestCredentialsAreRenewedBeforeTheyExpire(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var loads int
		var failure error
		cache := store.NewCredentialCache(func(context.Context) (store.Credentials, error) {
			loads++
			return store.Credentials{BearerToken: strconv.Itoa(loads), Expires: time.Now().Add(time.Hour)}, failure
		})
		down := errors.New("the catalog is down")
		for _, step := range []struct {
			after   time.Duration
			failure error
			want    string
		}{
			{0, nil, "1"},
			{58 * time.Minute, nil, "1"},
			{90 * time.Second, nil, "2"},
			{59*time.Minute + 30*time.Second, down, "2"}, // still valid
			{time.Minute, down, down.Error()},
			{0, nil, "5"},
		} {
			time.Sleep(step.after)
			failure = step.failure
			credentials, err := cache.Get(t.Context())
			got := credentials.BearerToken
			if err != nil {
				got = err.Error()
			}
			if got != step.want {
				t.Errorf("got %q, want %q", got, step.want)
			}
		}
	})
}
