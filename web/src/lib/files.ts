export function download(name: string, text: string) {
  const href = URL.createObjectURL(new Blob([text]));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** A file as the API takes it. All that is not an image is sent as text. */
export async function attachment(file: File) {
  const url = await new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error(`${file.name} could not be read. Attach it again.`));
    reader.readAsDataURL(file);
  });
  const isImage = file.type.startsWith("image/") && file.type !== "image/svg+xml";
  return {
    name: file.name,
    media_type: isImage ? file.type : "text/plain",
    data: url.split(",")[1] ?? "",
  };
}
