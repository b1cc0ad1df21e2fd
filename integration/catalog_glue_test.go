package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/parquet-go/parquet-go"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
	"prunefs/scan/store"
	"prunefs/scan/store/s3"
)

// glueLake is the tables of the database "db", as Glue's requests and answers spell them.
type glueLake struct {
	bucket     *s3server.Server
	tables     map[string]jsonObject
	partitions map[string][]jsonObject
}

const glueDays = 60 // enough partitions that they are listed together

func glueStorage(folder, serde string) jsonObject {
	return jsonObject{
		"Location": "s3://" + s3server.Bucket + "/" + folder, "SerdeInfo": jsonObject{"SerializationLibrary": serde},
		"Columns": []jsonObject{{"Name": "id", "Type": "bigint"}, {"Name": "tags", "Type": "array<string>"}, {"Name": "added", "Type": "decimal(9, 2)"}},
	}
}

func glueParquet(folder string) jsonObject {
	return glueStorage(folder, "org.apache.hadoop.hive.ql.io.parquet.serde.ParquetHiveSerDe")
}

// putRow writes a file whose columns differ from Glue's in case, width and number.
func (l *glueLake) putRow(t *testing.T, key string, id int32) {
	type row struct {
		Unlisted bool
		ID       int32    `parquet:"ID"`
		Tags     []string `parquet:"tags,list"`
	}
	var content bytes.Buffer
	if err := parquet.Write(&content, []row{{ID: id, Tags: []string{"x"}}}); err != nil {
		t.Fatal(err)
	}
	if err := l.bucket.Put(key, content.Bytes()); err != nil {
		t.Fatal(err)
	}
}

func newGlueLake(t *testing.T) *glueLake {
	l := &glueLake{bucket: s3server.ForTest(t), partitions: map[string][]jsonObject{}}
	if err := s3server.Upload(l.bucket, harness.Lake()+"/events", "events"); err != nil {
		t.Fatal(err)
	}
	addPartition := func(table, value string, storage jsonObject) {
		l.partitions[table] = append(l.partitions[table], jsonObject{"Values": []string{value}, "StorageDescriptor": storage})
	}
	for day := range glueDays {
		l.putRow(t, fmt.Sprintf("days/day=%d/000000_0", day), int32(day))
		addPartition("days", fmt.Sprint(day), glueParquet(fmt.Sprintf("days/day=%d/", day)))
	}
	l.putRow(t, "days/day=99/unregistered.parquet", 99)
	l.putRow(t, "moved/day=5/x.parquet", 100)
	addPartition("days", "100", glueParquet("moved/day=5"))
	addPartition("days", "101", glueParquet("days/emptied"))
	l.putRow(t, "days/_nulls/x.parquet", 200)
	addPartition("days", "__HIVE_DEFAULT_PARTITION__", glueParquet("days/_nulls"))
	addPartition("mixed", "1", glueParquet("days/day=1"))
	addPartition("mixed", "2", glueStorage("days/day=2", "org.apache.hadoop.hive.ql.io.orc.OrcSerde"))
	addPartition("crawled_delta", "1", glueParquet("events/day=2026-03-01"))

	iceberg, day := icebergInBucket(t, l.bucket), []jsonObject{{"Name": "day", "Type": "int"}}
	spark, local := glueStorage("db/events-__PLACEHOLDER__", ""), glueParquet("")
	spark["SerdeInfo"], local["Location"] = jsonObject{"Parameters": jsonObject{"path": "s3a://lake/events"}}, "file://"+harness.Lake()+"/sales"
	l.tables = map[string]jsonObject{
		"iceberg":       {"Parameters": jsonObject{"table_type": "ICEBERG", "metadata_location": iceberg.Location + "/" + iceberg.MetadataFile()}},
		"lost":          {"Parameters": jsonObject{"table_type": "ICEBERG", "metadata_location": "s3://lake/lost/v1.metadata.json"}},
		"athena_delta":  {"Parameters": jsonObject{"table_type": "delta"}, "StorageDescriptor": glueStorage("events/", "")},
		"spark_delta":   {"Parameters": jsonObject{"spark.sql.sources.provider": "DELTA"}, "StorageDescriptor": spark},
		"raw_delta":     {"StorageDescriptor": glueParquet("events")},
		"crawled_delta": {"StorageDescriptor": glueParquet("events"), "PartitionKeys": day},
		"plain":         {"StorageDescriptor": glueParquet("moved")},
		"days":          {"StorageDescriptor": glueParquet("days"), "PartitionKeys": day},
		"mixed":         {"StorageDescriptor": glueParquet("days"), "PartitionKeys": day},
		"projected":     {"StorageDescriptor": glueParquet("days"), "PartitionKeys": day, "Parameters": jsonObject{"projection.enabled": "true"}},
		"hudi":          {"StorageDescriptor": glueParquet("days"), "Parameters": jsonObject{"spark.sql.sources.provider": "hudi"}},
		"text":          {"StorageDescriptor": glueStorage("days", "org.apache.hadoop.hive.serde2.OpenCSVSerde")},
		"local":         {"StorageDescriptor": local},
		"view":          {"TableType": "VIRTUAL_VIEW"},
	}
	for name, table := range l.tables {
		table["Name"] = name
	}
	return l
}

// check reads the lake through a Glue that has it.
func (l *glueLake) check(t *testing.T, endpoint string) {
	t.Setenv("AWS_ENDPOINT_URL_GLUE", endpoint)
	flags := []string{"--endpoint", l.bucket.Endpoint(), "--refresh=0", "--cache-dir", t.TempDir()}
	m := harness.Mount(t, append(flags, "glue://")...)
	wantListing(t, m, "", "db")
	wantListing(t, m, "db", slices.Sorted(maps.Keys(l.tables))...)
	events := harness.Cat(t, harness.Lake(), "events/version/3/data.csv")
	for path, want := range map[string]string{
		"iceberg/where/id.lt.4/select/id/order/id/data.csv": "id\n2\n3\n",
		"athena_delta/version/3/data.csv":                   events,
		"spark_delta/version/3/data.csv":                    events,
		"plain/data.jsonl":                                  `{"id":100,"tags":["x"],"added":null}` + "\n",
		"days/agg/count,sum.id,sum.day/data.csv":            "count,sum_id,sum_day\n62,2070,1870\n",
		"days/where/day.ge.59/select/day,filename/data.csv": "day,filename\n59,day=59/000000_0\n100,s3://lake/moved/day=5/x.parquet\n",
		"days/where/day is null/select/id/data.csv":         "id\n200\n",
		"mixed/where/day.eq.1/count":                        "1\n",
	} {
		wantContent(t, m, "db/"+path, want)
	}
	wantExplained(t, m, "db/days/where/day.eq.7", "partitions listed: 1/63")
	wantListing(t, m, "db/days/where/day.lt.2/hive", "day=0", "day=1")
	for name, cause := range map[string]string{
		"lost": "lost/v1.metadata.json", "raw_delta": "a Delta table", "crawled_delta": "a Delta table", "mixed": "OrcSerde",
		"projected": "partition projection", "hudi": "Hudi", "text": "OpenCSVSerde", "local": "--allow-external", "view": "a view",
	} {
		wantRefusal(t, m, "db/"+name+"/data.csv", cause)
	}
	if _, err := m.Stat("db/nothing"); !os.IsNotExist(err) {
		t.Errorf("stat of no table: %v", err)
	}
	pinned := harness.Mount(t, append(flags, "--pin-snapshot", "--table=t=glue://db/plain")...)
	l.putRow(t, "moved/y.parquet", 1)
	wantContent(t, m, "db/plain/count", "2\n")
	wantContent(t, pinned, "t/count", "1\n")
	if got := harness.Cat(t, append(flags, "glue://db", "iceberg/count")...); got != "27\n" {
		t.Errorf("with a database as the source, the count is %q", got)
	}
	wantFailure(t, "glue://nothing", slices.Concat([]string{"cat"}, flags, []string{"glue://nothing", "t/count"})...)
}

// TestGlue runs against a few lines of server, which page and throttle as moto does not.
func TestGlue(t *testing.T) {
	l := newGlueLake(t)
	var mu sync.Mutex
	var throttled bool
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		var asked struct{ Name, TableName, NextToken string }
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil || !strings.Contains(r.Header.Get("Authorization"), "/us-east-1/glue/aws4_request") {
			t.Errorf("a request with %v and the headers %v", err, r.Header)
		}
		page := func(key string, items []jsonObject) jsonObject {
			from, _ := strconv.Atoi(asked.NextToken)
			if to := from + 1 + len(items)/3; to < len(items) {
				return jsonObject{key: items[from:to], "NextToken": fmt.Sprint(to)}
			}
			return jsonObject{key: items[from:]}
		}
		answer := jsonObject{"__type": "com.amazonaws.glue#EntityNotFoundException"}
		switch action := strings.TrimPrefix(r.Header.Get("X-Amz-Target"), "AWSGlue."); {
		case !throttled:
			answer, throttled = jsonObject{"__type": "ThrottlingException"}, true
		case action == "GetDatabases":
			answer = page("DatabaseList", []jsonObject{{"Name": "db"}})
		case action == "GetDatabase" && asked.Name == "db":
			answer = jsonObject{"Database": jsonObject{"Name": "db"}}
		case action == "GetTables":
			byName := func(a, b jsonObject) int { return strings.Compare(a["Name"].(string), b["Name"].(string)) }
			answer = page("TableList", slices.SortedFunc(maps.Values(l.tables), byName))
		case action == "GetTable" && l.tables[asked.Name] != nil:
			answer = jsonObject{"Table": l.tables[asked.Name]}
		case action == "GetPartitions":
			answer = page("Partitions", l.partitions[asked.TableName])
		}
		if answer["__type"] != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
		_ = json.NewEncoder(w).Encode(answer) // the client may have gone
	}))
	t.Cleanup(server.Close)
	l.check(t, server.URL)
}

func TestGlueOnMoto(t *testing.T) {
	harness.Need(t, "moto_server")
	port := fmt.Sprint(s3server.FreePorts(t, 1)[0])
	s3server.RunUntilCleanup(t, t.TempDir(), "moto_server", []string{"--host=127.0.0.1", "--port=" + port}, "AWS_EC2_METADATA_DISABLED=true")
	endpoint := "http://127.0.0.1:" + port
	call := func(action string, input jsonObject) error {
		input["DatabaseName"] = "db"
		return postSigned(t, "glue", "AWSGlue."+action, endpoint, input)
	}
	harness.Eventually(t, "moto answers", func() bool {
		return call("CreateDatabase", jsonObject{"DatabaseInput": jsonObject{"Name": "db"}}) == nil
	})
	l := newGlueLake(t)
	for name, table := range l.tables {
		err := call("CreateTable", jsonObject{"TableInput": table})
		if err == nil && l.partitions[name] != nil {
			err = call("BatchCreatePartition", jsonObject{"TableName": name, "PartitionInputList": l.partitions[name]})
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	l.check(t, endpoint)
}

// postSigned sends JSON to an AWS service, and fails unless the answer is 200.
func postSigned(t *testing.T, service, action, url string, input jsonObject) error {
	body, err := json.Marshal(input)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/x-amz-json-1.1")
	if action != "" {
		request.Header.Set("X-Amz-Target", action)
	}
	account := s3.Account{Config: aws.Config{Region: "us-east-1"}}
	if err := account.Sign(request, body, service, store.Credentials{AccessKeyID: s3server.AccessKey, SecretAccessKey: s3server.SecretKey}); err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: harness.Timeout()}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		answer, _ := io.ReadAll(response.Body) // as much as there is
		return fmt.Errorf("POST %s: %s: %s", url, response.Status, answer)
	}
	return nil
}
