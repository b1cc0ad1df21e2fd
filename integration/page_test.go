package integration

import (
	"bytes"
	"encoding/json"
	"fmt"
	"html"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

func getPage(s *harness.Served, path string) harness.Answer {
	return s.Get(path, "Accept", "text/html,application/xhtml+xml,*/*;q=0.8")
}

// submit sends a page's form, and returns the directory that it leads to.
func submit(t *testing.T, s *harness.Served, directory string, fields url.Values) string {
	t.Helper()
	got := getPage(s, directory+"?"+fields.Encode())
	if got.Status != http.StatusSeeOther {
		t.Fatalf("%s: got %d, %s", got.Path, got.Status, regexp.MustCompile(`class="error".*`).FindString(got.Body))
	}
	next, found := strings.CutPrefix(got.Header.Get("Location"), "./"+strings.Repeat("../", strings.Count(directory, "/")))
	if !found {
		t.Fatalf("%s leads to %s, which a proxy's prefix would break", got.Path, next)
	}
	return next
}

func TestPageFormsTakeTextAsItIsTyped(t *testing.T) {
	s := harness.Serve(t, harness.Lake())
	step := func(directory, word, argument string) string {
		return submit(t, s, directory, url.Values{"step": {word}, "argument": {argument}})
	}
	for _, text := range []string{"a b", "50%", "%20", "a/b", "x=1", `it's "#1"?`, "a, b", `<é>\`, "null", ".."} {
		literal := "'" + strings.ReplaceAll(text, "'", "''") + "'"
		view := step("loads/", "select", "id/2 as half, case when id = 3 then "+literal+` else 'other' end as "a, b"`)
		for _, filtered := range []string{
			submit(t, s, view, url.Values{"column": {"a%2C%20b"}, "operator": {"eq"}, "value": {text}}),
			step(view, "where", `"a, b" = `+literal),
			step(view, "where", "a%2C%20b.eq."+literal),
		} {
			want, _ := json.Marshal(text)
			var row map[string]any
			if got := s.Get(filtered + "data.jsonl"); json.Unmarshal([]byte(got.Body), &row) != nil || row["a, b"] != text || row["half"] != 1.5 {
				t.Errorf("%s: got %s, want one row with %s", filtered, got.Body, want)
			}
		}
	}
	listed := submit(t, s, "flights/", url.Values{"column": {"carrier"}, "operator": {"in"}, "value": {"AA, DL"}})
	if best := step(listed, "per", "carrier/limit/2"); best != "flights/where/carrier.in.AA,DL/per/carrier/limit/2/" {
		t.Errorf("the forms led to %s", best)
	} else {
		expectAnswer(t, getPage(s, best), http.StatusOK, "All 4 rows")
	}
}

func TestPageShowsRowsSkippingAndErrors(t *testing.T) {
	s := harness.Serve(t, harness.Lake())
	for path, parts := range map[string][]string{
		"":                            {`href="./flights/"`},
		"flights/where/year.eq.2026":  {"First 50 rows", "<td>2026-01-01</td>", "4 of 12", `value="flights/where/year.eq.2026"`, `href="./../../flights/where/year.eq.2026/data.xlsx"`},
		"flights/limit/60/offset/20/": {"First 50 rows"},
		"flights/where/year.eq.1/":    {"No rows", "dep_delay"},
		"flights/by/year/":            {`year.eq.2025/"`},
		"flights/csv/r/":              {`csv/r/data.csv"`},
		"flights/meta/":               {`meta/chunks/"`},
		"sales/":                      {`sales/year=2024/"`, "First 50 rows"},
		"events/hive/":                {"="},
	} {
		for _, part := range parts {
			expectAnswer(t, getPage(s, path), http.StatusOK, part)
		}
	}
	slip := html.EscapeString(`did you mean "dep_delay"`)
	expectAnswer(t, getPage(s, "flights/where/dep_dealy.gt.1/"), http.StatusBadRequest, slip)
	expectAnswer(t, getPage(s, "flihgts/"), http.StatusNotFound, "did you mean")
	for _, part := range []string{slip, `value="dep_dealy"`, "First 50 rows"} {
		expectAnswer(t, getPage(s, "flights/?step=order&argument=dep_dealy"), http.StatusBadRequest, part)
	}
}

// hostileView has markup in a column's name, in its values and in its path.
const hostileView = "loads/select/%27%3Cimg%20src%3Dx%20onerror%3Dalert(1)%3E%27%20as%20%22%3Cimg%20src%3Dy%3E%22/"

func TestPageKeepsTextAsText(t *testing.T) {
	lake := t.TempDir()
	for _, name := range []string{"loads", `"><img src=z>`} {
		harness.WriteFile(t, lake+"/"+name+".parquet", harness.ReadFile(t, harness.Lake()+"/loads.parquet"))
	}
	s := harness.Serve(t, lake)
	for _, path := range []string{"", hostileView, `"><img>/`, `loads/where/id.eq.'"><img>'/`, "loads/?column=id&operator=eq&value=%22%3E%3Cimg%3E"} {
		if got := getPage(s, path).Body; strings.Contains(got, "<img") || !strings.Contains(got, "&lt;img") {
			t.Errorf("%s: the markup is missing or not escaped:\n%s", path, got)
		}
	}
	for _, name := range []string{"data.csv", "data.txt", "help", "as/a.html.csv", "as/a.html", "as/a.svg"} {
		if got := getPage(s, hostileView+name); got.Status == http.StatusOK && !regexp.MustCompile(`^text/(csv|plain);`).MatchString(got.Header.Get("Content-Type")) {
			t.Errorf("%s is served as %v", name, got.Header)
		}
	}
}

func TestPageStartsNoFullScan(t *testing.T) {
	const copies = 40
	s := harness.Serve(t, repeatedFlights(t, copies))
	expectAnswer(t, getPage(s, "many/"), http.StatusOK, "First 50 rows")
	for _, path := range []string{"many/order/tail/", "many/by/tail/", "many/where/tail.in/from/many/select/tail/end/"} {
		expectAnswer(t, getPage(s, path), http.StatusOK, `href="?run"`)
	}
	harness.Eventually(t, "the preview is logged", func() bool { return strings.Contains(s.Log(), "data.jsonl") })
	var read int
	for _, match := range regexp.MustCompile(`bytes_read=(\d+)`).FindAllStringSubmatch(s.Log(), -1) {
		bytes, _ := strconv.Atoi(match[1])
		read += bytes
	}
	if table := copies * len(harness.ReadFile(t, harness.Lake()+"/flights.parquet")); read == 0 || read > table/5 {
		t.Errorf("the pages read %d bytes of %d", read, table)
	}
	expectAnswer(t, getPage(s, "many/order/tail/?run"), http.StatusOK, "First 50 rows")
}

// browser is a headless Chromium, driven by WebDriver.
type browser struct {
	t       *testing.T
	session string
}

func startBrowser(t *testing.T) browser {
	harness.Need(t, "chromium", "chromedriver")
	log := harness.WriteFile(t, t.TempDir()+"/log", "")
	driver := harness.Background(t, "sh", "-c", `exec chromedriver --port=0 >"$0"`, log)
	if err := driver.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = driver.Wait() })
	var port []string
	harness.Eventually(t, "chromedriver listens", func() bool {
		port = regexp.MustCompile(`successfully on port (\d+)`).FindStringSubmatch(harness.ReadFile(t, log))
		return port != nil
	})
	flags := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1280,800",
	}
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox")
	}
	b := browser{t, "http://127.0.0.1:" + port[1] + "/session"}
	options := map[string]any{"goog:chromeOptions": map[string]any{"args": flags}, "goog:loggingPrefs": map[string]string{"browser": "SEVERE"}}
	created := b.post("", map[string]any{"capabilities": map[string]any{"alwaysMatch": options}})
	b.session += "/" + created.(map[string]any)["sessionId"].(string)
	return b
}

func (b browser) post(command string, parameters map[string]any) any {
	b.t.Helper()
	body, _ := json.Marshal(parameters)
	response, err := (&http.Client{Timeout: harness.Timeout()}).Post(b.session+command, "application/json", bytes.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	var reply struct{ Value any }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || response.StatusCode != http.StatusOK {
		b.t.Fatalf("%s: %v, %v", command, err, reply.Value)
	}
	return reply.Value
}

func (b browser) evaluate(expression string) string {
	return fmt.Sprint(b.post("/execute/sync", map[string]any{"script": "return " + expression, "args": []any{}}))
}

func (b browser) await(condition string) {
	b.t.Helper()
	harness.Eventually(b.t, condition, func() bool { return b.evaluate("document.readyState == 'complete' && "+condition) == "true" })
}

// The codes that WebDriver has for two keys.
const tabKey, enterKey = "\ue004", "\ue007"

func (b browser) press(keys string) {
	var actions []map[string]string
	for _, key := range keys {
		actions = append(actions, map[string]string{"type": "keyDown", "value": string(key)}, map[string]string{"type": "keyUp", "value": string(key)})
	}
	b.post("/actions", map[string]any{"actions": []any{map[string]any{"type": "key", "id": "keyboard", "actions": actions}}})
}

// tabTo presses Tab until the element that a selector names has the focus.
func (b browser) tabTo(selector string) {
	b.t.Helper()
	for range 40 {
		if b.evaluate(fmt.Sprintf("document.activeElement.matches(%q)", selector)) == "true" {
			return
		}
		b.press(tabKey)
	}
	b.t.Fatalf("the keyboard does not reach %s", selector)
}

func TestPageInABrowser(t *testing.T) {
	t.Parallel()
	b, s := startBrowser(t), harness.Serve(t, harness.Lake())
	b.post("/url", map[string]any{"url": s.URL})
	b.tabTo("a[title=flights]")
	b.press(enterKey)
	b.await("document.querySelectorAll('#rows tbody tr').length == 50")

	b.tabTo("#column")
	b.press("year" + tabKey + tabKey + "2026" + enterKey)
	b.await("document.querySelector('#path').value == 'flights/where/year.eq.2026' && document.body.innerText.includes('4 of 12')")
	b.tabTo("#argument")
	b.press("carier" + enterKey)
	b.await("document.activeElement.value == 'carier' && !!document.querySelector('[role=alert]')?.innerText.includes('carrier')")
	b.tabTo("#copy")
	b.press(enterKey)
	b.await("document.activeElement.innerText == 'Copied'")
	b.post("/se/log", map[string]any{"type": "browser"}) // which has the 400

	b.post("/url", map[string]any{"url": s.URL + hostileView})
	b.await("document.images.length == 0 && document.querySelector('#rows tbody').innerText.includes('<img src=x onerror')")

	columns := make([]string, 200)
	for i := range columns {
		columns[i] = fmt.Sprintf("id*%d as c%[1]d", i)
	}
	b.post("/url", map[string]any{"url": s.URL + "loads/select/" + strings.Join(columns, ",") + "/"})
	b.tabTo("#rows")
	b.await("document.documentElement.scrollWidth <= innerWidth && document.activeElement.scrollWidth > 4*innerWidth")

	var backgrounds []string
	for _, scheme := range []string{"light", "dark"} {
		features := []map[string]string{{"name": "prefers-color-scheme", "value": scheme}}
		b.post("/goog/cdp/execute", map[string]any{"cmd": "Emulation.setEmulatedMedia", "params": map[string]any{"features": features}})
		backgrounds = append(backgrounds, b.evaluate("getComputedStyle(document.body).backgroundColor"))
	}
	if len(slices.Compact(backgrounds)) != 2 {
		t.Errorf("light and dark both have the background %s", backgrounds[0])
	}
	if complaints := fmt.Sprint(b.post("/se/log", map[string]any{"type": "browser"})); complaints != "[]" {
		t.Errorf("the browser complained: %s", complaints)
	}
}
