// Runs in team and demo mode, perhaps several times on one page. `settings` is from signing_in.py.

function writeCookie() {
  // Hosts that show the app in a frame need a partitioned cookie. It ends with the browser.
  const site = location.protocol === "https:" ? "None; Secure; Partitioned" : "Lax";
  const removal = settings.pass ? "" : "; Max-Age=0";
  document.cookie = `${settings.cookie}=${settings.pass}; Path=/; SameSite=${site}${removal}`;
}

function readCookie() {
  const prefix = `${settings.cookie}=`;
  return document.cookie.split("; ").find((one) => one.startsWith(prefix))?.slice(prefix.length) ?? "";
}

// Tabs that load together are each given a pass. The one in the cookie wins, and the others reload
// to take it up. A tab tries that once, since some hosts do not pass cookies on to the server.
function giveWayToAnotherTab() {
  const { pass, replaces } = window.sagLens;
  const isAnothers = pass && !["", pass, replaces].includes(readCookie());
  if (!isAnothers || sessionStorage.sagLensGaveWay) return false;
  sessionStorage.sagLensGaveWay = "yes";
  location.reload();
  return true;
}

// The server refuses an ended pass by itself. Reloading also clears what other tabs still show.
function followOtherTabs() {
  const channel = new BroadcastChannel("sag_lens");
  channel.onmessage = ({ data }) => {
    if (data === "changed") location.reload();
    // Two tabs may have written at the same moment, and the cookie takes a while to settle.
    else setTimeout(giveWayToAnotherTab, 300);
  };
  return channel;
}

// Streamlit shows only the status of a refused upload, and runs no page that could say more.
function explainRefusedUploads() {
  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (body) {
    const file = body instanceof FormData ? [...body.values()].find((part) => part.name) : null;
    if (file) {
      document.querySelector(".sag-refused-uploads")?.remove();
      this.addEventListener("load", () => {
        if (this.status === 403) showRefusal(file.name, this.responseText);
      });
    }
    return send.call(this, body);
  };
}

function showRefusal(name, reason) {
  let notice = document.querySelector(".sag-refused-uploads");
  if (!notice) {
    notice = document.body.appendChild(document.createElement("div"));
    notice.className = "sag-refused-uploads";
    notice.setAttribute("role", "alert");
    const close = notice.appendChild(document.createElement("button"));
    close.textContent = "Close";
    close.onclick = () => notice.remove();
  }
  const line = notice.insertBefore(document.createElement("p"), notice.lastChild);
  line.textContent = `“${name}” was not uploaded. ${reason}`;
  removeFailedFile(name);
}

// Streamlit marks the file as failed a moment after the response.
function removeFailedFile(name, tries = 50) {
  const failed = '[data-testid="stFileChip"]:has([data-testid="stFileChipIconError"])';
  const chip = [...document.querySelectorAll(failed)].find(
    (each) => each.querySelector('[data-testid="stFileChipName"]').title === name,
  );
  if (chip) chip.querySelector('[data-testid="stFileChipDeleteBtn"] button').click();
  else if (tries) setTimeout(removeFailedFile, 20, name, tries - 1);
}

if (!window.sagLens) {
  window.sagLens = { tabs: followOtherTabs(), change: null };
  explainRefusedUploads();
}
const hasChanged = Boolean(settings.change) && settings.change !== window.sagLens.change;
Object.assign(window.sagLens, { change: settings.change, pass: settings.pass, replaces: settings.replaces });
if (settings.cookie && settings.pass === readCookie()) {
  if (settings.pass === settings.replaces) delete sessionStorage.sagLensGaveWay;
} else if (settings.cookie && (hasChanged || (settings.pass && !giveWayToAnotherTab()))) {
  writeCookie();
  if (!hasChanged) window.sagLens.tabs.postMessage("written");
  setTimeout(giveWayToAnotherTab, 300);
}
// Without cookies each tab has a pass of its own, and a reload would lose it.
if (hasChanged && (settings.cookie || !settings.pass)) window.sagLens.tabs.postMessage("changed");
