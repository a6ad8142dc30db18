// Fetches and saves a file that the server makes on the click. See downloads.py for its button.
if (!window.sagFetchesFiles) {
  window.sagFetchesFiles = true;

  const save = async (token) => {
    const response = await fetch(`made-files/${token}`);
    if (!response.ok) throw new Error(response.statusText);
    const link = document.createElement("a");
    link.download = decodeURIComponent(response.headers.get("content-disposition").split("''")[1]);
    link.href = URL.createObjectURL(await response.blob());
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60_000); // by then the browser has read it
  };

  const download = async (event) => {
    const holder = event.target.closest?.("button")?.closest('[class*="st-key-made-file-"]');
    if (!holder) return;
    event.stopPropagation(); // the page need not run
    if (holder.hasAttribute("aria-busy")) return;
    holder.setAttribute("aria-busy", "true");
    try {
      await save(holder.className.match(/st-key-made-file-(\w+)/)[1]);
    } catch {
      document.querySelector(".st-key-download_failed button").click();
    } finally {
      holder.removeAttribute("aria-busy");
    }
  };

  // On the document, since the scripts on the window may hold a click back first.
  document.addEventListener("click", download, true);
}
