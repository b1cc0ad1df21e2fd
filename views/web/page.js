const copy = document.getElementById("copy");
if (copy) {
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    const path = document.getElementById("path");
    try {
      await navigator.clipboard.writeText(path.value);
      copy.textContent = "Copied";
    } catch {
      // Browsers offer the clipboard only to HTTPS and to localhost.
      path.select();
      copy.textContent = document.execCommand("copy") ? "Copied" : "Selected";
    }
  });
}

const step = document.getElementById("step");
if (step) {
  const showUsage = () => {
    const { usage, help } = step.selectedOptions[0].dataset;
    document.getElementById("argument").placeholder = usage;
    document.getElementById("step-help").textContent = help;
  };
  step.addEventListener("change", showUsage);
  showUsage();
}
