// Fetches the page that was asked for, with the token. It blocks, so that the browser then treats the page as any
// other: it restores the scroll position, goes to an anchor and runs the page's script.
{
  const address = new URL(location);
  const tokens = [address.searchParams.get("token"), localStorage.token ?? ""].filter((token) => token !== null);
  address.searchParams.delete("token");
  const request = new XMLHttpRequest();
  for (const token of tokens) {
    request.open("GET", address, false);
    request.setRequestHeader("Authorization", `Bearer ${encodeURIComponent(token)}`);
    request.send();
    if (request.status !== 401) {
      localStorage.token = token;
      break;
    }
  }
  history.replaceState(null, "", request.responseURL + address.hash);
  document.write(request.responseText);
}
